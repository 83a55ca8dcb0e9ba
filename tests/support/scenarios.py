"""Scripts for programs/tool_script.c that tests of several commands play."""

from scripted import word


def threads(*scripts):
    return ";".join(f"0 thread;0 name t{i};{one};999 leave" for i, one in enumerate(scripts))


ODD_NAME = 'q"b\\n\né中😀'
AWKWARD = (
    f"0 name {word(ODD_NAME.encode())}; 0 order 1; 1 begin outer io; 1 begin empty; 1 end;"
    f"1 begin empty; 1 end; 1 text {word(ODD_NAME.encode())}; 1 int n -7; 1 float x 0.5;"
    "1 str s a%22b; 1 float inf inf; 1 work bytes 64; 1001 end; 1001 mark m; 1001 note hi;"
    "1001 count c 3; 1002 gauge c 0.25; 1003 gauge c nan; 1003 thread; 1003 name other;"
    "1003 begin bad%ff%00; 2007 end; 2007 leave; 2007 end;"
    "2007 at in gpu 20 30; 2007 at out gpu 20 50; 2007 at beside gpu 40 70;"
    "2007 at empty gpu 50 50; 2007 at same gpu 20 30; 2007 at next gpu 50 60;"
    "86400000000123 begin open; 86400000000999 wait"
)

TIED = threads(
    "5 begin C;5 read y;9 end",
    "0 await w;5 end;5 next x;5 begin B;5 write y;7 end",
    "0 begin A;1 begin child;5 end;5 write x;5 wake w;5 end",
)

UNEVEN = (
    "0 frame;5 open load;10 frame;12 begin a;30 end;40 frame;60 frame;"
    "65 thread;65 name loader;70 close load;70 leave"
).split(";")

A = "0 begin A;1 begin child;5 end;9 write a;10 end"
B = "10 begin B;11 read a;39 write b;40 end"
C = "{0} begin C;{0} read a;{1} write c;{1} end"
D = "50 begin D;50 read b;51 read c;60 end"
DIAMOND = f"{A};{B};{C.format(40, 45)};{D}"

TIMES = ("count", "total_ns", "self_ns")
PROGRAM = (
    "0 begin main; 10 begin parse io; 20 begin read; 50 end; 60 end; 60 begin run; 70 int n 7;"
    "70 note hello; 100 begin read; 104 end; 110 mark half; 200 begin read; 202 end; 900 end;"
    "1000 end"
)
MUTUAL = "0 begin a; 10 begin b; 20 begin a; 30 begin b; 70 end; 80 end; 90 end; 100 end"
