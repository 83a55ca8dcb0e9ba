// C++ names that are hard to type. Each function is called as often as the argument says.
namespace geo
{
class Point
{
    int x;

  public:
    explicit Point(int value) : x(value)
    {
    }
    bool operator<(const Point &other) const
    {
        return x < other.x;
    }
    int operator()(int a, int b) const
    {
        return x + a + b;
    }
    int operator,(int other) const
    {
        return x + other;
    }
};

int area(int side)
{
    return side * side;
}
int area(int width, int height)
{
    return width * height;
}
int first(const char *text)
{
    return *text;
}
int first(const char *text, const char *other)
{
    return *text + *other;
}
template <typename A, typename B> A pick(A a, B)
{
    return a;
}
} // namespace geo

namespace
{
int local(int value)
{
    return value;
}
} // namespace

extern "C" int atoi(const char *);

int main(int count, char **words)
{
    geo::Point point(1), same = point;
    for (int i = count > 1 ? atoi(words[1]) : 1; i > 0; i--) {
        geo::area(i);
        geo::area(i, i);
        geo::first("a");
        geo::pick(i, 'c');
        local(point < same);
        point(1, 2);
        point.operator,(1);
    }
    return geo::first("", "");
}
