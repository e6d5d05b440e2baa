#include "base/convert.h"

#include <gtest/gtest.h>

#include "base/compare.h"
#include "unit/sqlite_oracle.h"

namespace skerry::test {
namespace {

constexpr int kRounds = 3000;
constexpr const char* kTypes[] = {"INTEGER", "REAL", "NUMERIC", "TEXT", "BLOB"};

class ConvertAgainstSqlite : public testing::Test {
 protected:
  void SetUp() override {
    if (!has_current_sqlite()) GTEST_SKIP() << "older releases convert reals differently";
  }

  SqliteOracle sqlite_;
  RandomValues random_{1};
  Arena arena_;
};

TEST_F(ConvertAgainstSqlite, Casts) {
  for (const std::string type : kTypes) {
    for (int round = 0; round < kRounds; ++round) {
      const ValueView value = random_.any();
      ASSERT_EQ(describe(cast_value(value, affinity_of_type(type), arena_)),
                describe(sqlite_.query("SELECT CAST(? AS " + type + ")", {value})))
          << describe(value) << " as " << type;
    }
  }
}

TEST_F(ConvertAgainstSqlite, ColumnAffinities) {
  for (const std::string type : kTypes) {
    sqlite_.query("CREATE TABLE t" + type + "(a " + type + ")");
    for (int round = 0; round < kRounds; ++round) {
      const ValueView value = random_.any();
      sqlite_.query("REPLACE INTO t" + type + "(rowid, a) VALUES (1, ?)", {value});
      ASSERT_EQ(describe(apply_affinity(value, affinity_of_type(type), arena_)),
                describe(sqlite_.query("SELECT a FROM t" + type)))
          << describe(value) << " into " << type;
    }
  }
}

TEST_F(ConvertAgainstSqlite, ArithmeticOperands) {
  for (int round = 0; round < kRounds; ++round) {
    const ValueView value = random_.any();
    ASSERT_EQ(describe(to_number(value)), describe(sqlite_.query("SELECT ? * 1", {value})))
        << describe(value);
    ASSERT_EQ(is_true(value), sqlite_.query("SELECT ? IS TRUE", {value}).integer() == 1) << describe(value);
  }
}

TEST_F(ConvertAgainstSqlite, RealsAsText) {
  for (int round = 0; round < 10 * kRounds; ++round) {
    const ValueView value = random_.real();
    ASSERT_EQ(value.to_string(), sqlite_.query("SELECT CAST(? AS TEXT)", {value}).bytes()) << describe(value);
  }
}

TEST(Convert, RealsSurviveText) {
  RandomValues random(2);
  for (int round = 0; round < kRounds; ++round) {
    const double real = random.real();
    if (std::isinf(real)) continue;
    ASSERT_EQ(ValueView(ValueView(real).to_string()).to_real(), real);
  }
  EXPECT_EQ(ValueView(49.47).to_string(), "49.47");
  EXPECT_EQ(ValueView(1e17).to_string(), "1.0e+17");
  EXPECT_EQ(ValueView(0.1 + 0.2).to_string(), "0.30000000000000004");
}

TEST(Convert, TypeNames) {
  EXPECT_EQ(affinity_of_type(""), Affinity::Blob);
  EXPECT_EQ(affinity_of_type("VarChar(20)"), Affinity::Text);
  EXPECT_EQ(affinity_of_type("FLOATING POINT"), Affinity::Integer);
  EXPECT_EQ(affinity_of_type("DOUBLE PRECISION"), Affinity::Real);
  EXPECT_EQ(affinity_of_type("STRING"), Affinity::Numeric);
}

TEST(Compare, OrdersLikeSqliteAndHashesEqualsAlike) {
  SqliteOracle sqlite;
  RandomValues random(3);
  for (const std::string name : {"binary", "NOCASE", "RTrim"}) {
    const Collation collation = find_collation(name).value();
    const std::string sql = "SELECT (?1 > ?2 COLLATE " + name + ") - (?1 < ?2 COLLATE " + name + ")";
    for (int round = 0; round < kRounds; ++round) {
      ValueView left = random.any();
      ValueView right = random.one_in(2)   ? random.any()
                        : random.one_in(2) ? ValueView(left.to_real())
                                           : left.to_integer();
      if (random.one_in(3)) {
        left = random.text_of({"a", "A", " ", "é"}, 2);
        right = random.text_of({"a", "A", " ", "é"}, 2);
      }
      if (left.is_null() || right.is_null()) continue;
      const int order = compare_values(left, right, collation);
      SCOPED_TRACE(describe(left) + " and " + describe(right) + " in " + name);
      ASSERT_EQ((order > 0) - (order < 0), sqlite.query(sql, {left, right}).integer());
      ASSERT_TRUE(order != 0 || hash_value(left, collation) == hash_value(right, collation));
    }
  }
}

TEST(Compare, NullComesFirstAndWholeRealsHashAsIntegers) {
  EXPECT_LT(compare_values({}, INT64_MIN), 0);
  EXPECT_EQ(compare_values({}, {}), 0);
  EXPECT_EQ(hash_value(7.0), hash_integer(7));
  EXPECT_EQ(hash_value(-0.0), hash_integer(0));
  EXPECT_EQ(hash_value(std::string(300, 'x'), Collation::NoCase),
            hash_value(std::string(300, 'X'), Collation::NoCase));
  EXPECT_FALSE(find_collation("french"));
}

}  // namespace
}  // namespace skerry::test
