// Tests that need C++. The section's name is the status that each must get.

#include <faultpad_test.h>

#include <stdexcept>
#include <string>

enum class Colour { red, green };

struct Point {
    int x, y;
    bool operator==(const Point &) const = default;
};

struct FailsWhenDestroyed {
    ~FailsWhenDestroyed() { EXPECT_STREQ("", "destroyed"); }
};

static void throw_number() { throw 1; }

TEST(pass, objects) {
    EXPECT_EQ("abc", std::string("abc"));
    EXPECT_EQ(Colour::red, Colour::red);
    EXPECT_NE((Point{1, 2}), Point{1, 3});
    EXPECT_EQ(nullptr, static_cast<int *>(nullptr));
}

TEST(fail, objects) {
    EXPECT_EQ("abc", std::string("abd"));
    EXPECT_EQ((Point{1, 2}), Point{1, 3});
}

TEST(fail, throws) { throw std::runtime_error("out of cheese"); }
TEST(fail, setup_throws, .setup = throw_number) {}

TEST(fail, assert_runs_destructors) {
    FailsWhenDestroyed object;
    ASSERT(false);
}
