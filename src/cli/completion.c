/* Completion scripts. What to offer for a value follows from what the tables call it. */
#include "base/message.h"
#include "cli/help.h"
#include "format/settings.h"

#include <stdio.h>

typedef enum { TAKES_NOTHING, TAKES_TEXT, TAKES_FILE, TAKES_FOLDER } value_kind;

static value_kind kind_of(const cli_option *option)
{
    if (!option->value)
        return TAKES_NOTHING;
    if (wispi_is_among(wispi_c_string(option->value), "file,path,device,program,elf"))
        return TAKES_FILE;
    return strcmp(option->value, "DIR") ? TAKES_TEXT : TAKES_FOLDER;
}

static bool takes_files(const command *given)
{
    return strstr(given->operands, "FILE") || strstr(given->operands, "OLD");
}

/* The words in lower case among the operands, which stand for themselves, but for options. */
static void put_keywords(const command *given)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyz";
    const char *gap = "";
    for (const char *word = given->operands; (word = strpbrk(word, letters));) {
        int size = (int)strspn(word, letters);
        if (word == given->operands || word[-1] != '-') {
            printf("%s%.*s", gap, size, word);
            gap = " ";
        }
        word += size;
    }
}

/* For use inside single quotes. Each of `special` gets a backslash. */
static void put_quoted(const char *text, const char *special)
{
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\''", stdout);
        else
            printf(strchr(special, *text) ? "\\%c" : "%c", *text);
    }
}

static void put_names(const command *given, value_kind kind)
{
    const cli_option *option;
    for (size_t i = 0; (option = option_at(given, i)); i++) {
        if (kind_of(option) == kind && option->letter)
            printf(" -%c", option->letter);
        if (kind_of(option) == kind)
            printf(" --%s", option->name);
    }
}

/* Bash cuts words at = and :, and offers files when the reply is empty. */
static const char bash_logic[] =
    "    local i word wanted='' ended=''\n"
    "    for ((i = 2; i < COMP_CWORD; i++)); do\n"
    "        word=${COMP_WORDS[i]}\n"
    "        if [[ $word == [=:] ]]; then wanted=${wanted:-text}\n"
    "        elif [[ $wanted ]]; then wanted=''\n"
    "        elif [[ $ended || $word != -* ]]; then [[ ! $runs ]] || return 0\n"
    "        elif [[ $word == -- ]]; then ended=1\n"
    "        elif [[ \"$texts \" == *\" $word \"* ]]; then wanted=text\n"
    "        elif [[ \"$files \" == *\" $word \"* ]]; then wanted=path\n"
    "        elif [[ \"$folders \" == *\" $word \"* ]]; then wanted=folder\n"
    "        fi\n"
    "    done\n"
    "    local offers=()\n"
    "    word=${COMP_WORDS[COMP_CWORD]}\n"
    "    case $wanted/$ended/$word in\n"
    "    path/*) return 0 ;;\n"
    "    text/*) reads='' ;;\n"
    "    folder/*) reads=''; compopt -o dirnames 2>/dev/null ;;\n"
    "    //-*) offers=(-W \"$flags $texts $files $folders\") ;;\n"
    "    *) offers=(-W \"$keywords\"); [[ ! $runs || $word == *[/~]* ]] || offers=(-c) ;;\n"
    "    esac\n"
    "    [[ $reads ]] || compopt +o default 2>/dev/null\n"
    "    [[ $wanted || ($keywords && $reads && ! $word) ]] && return 0\n"
    "    while IFS= read -r i; do COMPREPLY+=(\"$i\"); done < <(compgen \"${offers[@]}\" -- "
    "\"$word\")\n"
    "}\n"
    "complete -o default -F _wisp wisp\n";

static void put_bash(void)
{
    static const char *const lists[] = {[TAKES_NOTHING] = "flags",
                                        [TAKES_TEXT] = "texts",
                                        [TAKES_FILE] = "files",
                                        [TAKES_FOLDER] = "folders"};
    puts("# shellcheck shell=bash\n"
         "_wisp() {\n"
         "    local flags='' texts='' files='' folders='' keywords='' reads='' runs=''\n"
         "    COMPREPLY=()\n"
         "    case $((COMP_CWORD > 1))${COMP_WORDS[1]} in");
    for (const command *const *each = all_commands; *each; each++) {
        printf("    1%s)", (*each)->name);
        for (size_t kind = 0; kind < WISPI_COUNT(lists); kind++) {
            printf(" %s='", lists[kind]);
            put_names(*each, (value_kind)kind);
            putchar('\'');
        }
        fputs(" keywords='", stdout);
        put_keywords(*each);
        printf("'%s ;;\n", (*each)->runs_program ? " runs=1 reads=1"
                           : takes_files(*each)  ? " reads=1"
                                                 : "");
    }
    fputs("    0* | 1help) flags='--help --version' keywords='help", stdout);
    for (const command *const *each = all_commands; *each; each++)
        printf(" %s", (*each)->name);
    printf("' ;;\n    esac\n%s", bash_logic);
}

static void put_zsh_option(const cli_option *option)
{
    static const char *const actions[] = {
        [TAKES_TEXT] = " ", [TAKES_FILE] = "_files", [TAKES_FOLDER] = "_files -/"};
    fputs(" \\\n            '*'", stdout);
    if (option->letter)
        printf("{-%c%s,", option->letter, option->value ? "+" : "");
    printf("--%s%s%s'[", option->name, option->value ? "=" : "", option->letter ? "}" : "");
    put_quoted(option->help, "\\[]:");
    putchar(']');
    if (option->value) {
        putchar(':');
        put_quoted(option->value, "\\:");
        printf(":%s", actions[kind_of(option)]);
    }
    putchar('\'');
}

static void put_zsh(void)
{
    puts("#compdef wisp\n_wisp() {\n    local -a names=(\n        'help:List the commands'");
    for (const command *const *each = all_commands; *each; each++) {
        printf("        '%s:", (*each)->name);
        put_quoted((*each)->summary, "\\");
        puts("'");
    }
    puts("    )\n"
         "    if ((CURRENT == 2)) || [[ $words[2] == help ]]; then\n"
         "        [[ $PREFIX != -* ]] || names=(--help --version)\n"
         "        _describe command names\n"
         "        return\n"
         "    fi\n"
         "    shift words\n"
         "    ((CURRENT--))\n"
         "    case $words[1] in");
    for (const command *const *each = all_commands; *each; each++) {
        printf("    %s)\n        _arguments -s -S%s", (*each)->name,
               (*each)->runs_program ? " -A '-*'" : "");
        for (size_t i = 0; option_at(*each, i); i++)
            put_zsh_option(option_at(*each, i));
        if ((*each)->runs_program) {
            puts(" \\\n            '*:::program:_normal' ;;");
            continue;
        }
        printf(" \\\n            '*: :_alternative %s\"words:word:(",
               takes_files(*each) ? "files:file:_files " : "");
        put_keywords(*each);
        puts(")\"' ;;");
    }
    puts("    esac\n}\n"
         "if [[ $funcstack[1] == _wisp ]]; then _wisp \"$@\"; else compdef _wisp wisp; fi");
}

static void put_fish_option(const command *given, const cli_option *option)
{
    static const char *const values[] = {[TAKES_NOTHING] = "",
                                         [TAKES_TEXT] = " -x",
                                         [TAKES_FILE] = " -rF",
                                         [TAKES_FOLDER] = " -xa '(__fish_complete_directories)'"};
    printf("complete -c wisp -n '__wisp_in %s' -l %s", given->name, option->name);
    if (option->letter)
        printf(" -s %c", option->letter);
    printf("%s -d '", values[kind_of(option)]);
    put_quoted(option->help, "\\");
    puts("'");
}

static void put_fish(void)
{
    puts("function __wisp_in\n"
         "    set -l words (commandline -opc)\n"
         "    contains -- \"$words[2]\" $argv\n"
         "end\n"
         "complete -c wisp -n '__wisp_in \"\"' -l help -l version\n"
         "complete -c wisp -n '__wisp_in \"\"' -fa help -d 'List the commands'");
    for (const command *const *each = all_commands; *each; each++) {
        printf("complete -c wisp -n '__wisp_in \"\" help' -fa %s -d '", (*each)->name);
        put_quoted((*each)->summary, "\\");
        printf("'\ncomplete -c wisp -n '__wisp_in %s' %s '", (*each)->name,
               takes_files(*each) ? "-a" : "-fa");
        put_keywords(*each);
        if ((*each)->runs_program) {
            fputs("(__fish_complete_subcommand --fcs-skip=2", stdout);
            for (int kind = TAKES_TEXT; kind <= TAKES_FOLDER; kind++)
                put_names(*each, (value_kind)kind);
            putchar(')');
        }
        puts("'");
        for (size_t i = 0; option_at(*each, i); i++)
            put_fish_option(*each, option_at(*each, i));
    }
}

static int run(invocation *call)
{
    wispi_string shell = wispi_trim(call->operand_count == 1 ? call->operands[0] : "");
    if (wispi_is_among(shell, "bash"))
        put_bash();
    else if (wispi_is_among(shell, "zsh"))
        put_zsh();
    else if (wispi_is_among(shell, "fish"))
        put_fish();
    else
        fail("say which shell: bash, zsh or fish");
    if (fflush(stdout) || ferror(stdout))
        fail("the script could not be written");
    return 0;
}

const command completion_command = {
    .name = "completion",
    .operands = "bash | zsh | fish",
    .summary = "Print a shell's completion script",
    .run = run,
};
