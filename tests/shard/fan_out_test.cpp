#include <fmt/format.h>

#include "fixture.h"

namespace skerry::shard {
namespace {

/// The same rows on three shards and in one database, which is the oracle.
class FanOut : public Shards {
 protected:
  FanOut() {
    config.shared_tables = {"towns"};
    own = router();
    admin().init();
    const char* words = dialect() == Dialect::Sqlite       ? "TEXT COLLATE NOCASE"
                        : dialect() == Dialect::Postgresql ? R"(TEXT COLLATE "en-x-icu")"
                                                           : "VARCHAR(40)";
    for (const std::string& sql :
         std::vector<std::string>{"CREATE TABLE towns(id INTEGER PRIMARY KEY, title VARCHAR(20))",
                                  "INSERT INTO towns VALUES (0, 'Oban'), (1, 'Wick'), (9, 'Ayr')",
                                  fmt::format("CREATE TABLE users(id BIGINT PRIMARY KEY, name {}, town "
                                              "INTEGER, born DATE, score DOUBLE PRECISION)",
                                              words),
                                  "CREATE TABLE orders(id BIGINT PRIMARY KEY, user_id BIGINT, amount "
                                  "INTEGER, price DECIMAL(10, 2))"}) {
      admin().execute_all(sql);
      run_on(oracle, sql);
    }
    std::vector<Write> writes;
    for (int id = 1; id <= 40; ++id) {
      const std::string name = fmt::format("{:c}{}", (id % 2 == 0 ? 'a' : 'A') + id * 7 % 26, id);
      writes.push_back(
          {id,
           {"INSERT INTO users VALUES (?, ?, ?, ?, ?)", id, name, id % 7 == 0 ? ValueView() : id % 3,
            fmt::format("19{}-01-{:02}", 50 + id * 11 % 41, 1 + id % 28), id * 37 % 41 / 4.0}});
      for (int order = 0; order < id % 4; ++order)
        writes.push_back({id,
                          {"INSERT INTO orders VALUES (?, ?, ?, ?)", id * 10 + order, id, (id + order) % 9,
                           fmt::format("{}.25", id * 3 % 17)}});
    }
    own.batch(writes);
    const std::unique_ptr<Connection> single =
        open_connection({"oracle", oracle, Role::Writer, config.timeout});
    for (const Write& write : writes) single->run(write.sql);
  }

  Endpoint oracle = new_database();
  Router own = router();
};

TEST_F(FanOut, AnswersAsOneDatabaseWouldOrRefuses) {
  std::vector<Sql> queries{
      "SELECT count(*) FROM users",
      "select COUNT(*), count(town), sum(town), min(name), max(name), min(born), max(score) from users;",
      "SELECT count(*), sum(town), avg(town), max(name), count(DISTINCT town) FROM users WHERE id < 0",
      R"(SELECT sum(amount) / 7, count(*) / 7, sum(price), round(avg(amount), 3), round(avg(price), 3) FROM
         orders)",
      "SELECT 'all', count(DISTINCT amount), sum(DISTINCT amount), count(*) FROM orders",
      "SELECT town, count(*) n, sum(score) FROM users GROUP BY town ORDER BY town",
      R"(SELECT town, count(*) AS n FROM users GROUP BY 1 HAVING count(*) > 5 AND town > 0 ORDER BY n DESC, 1
         DESC LIMIT 2)",
      R"(SELECT amount % 3 AS rest, max(price) - min(price) FROM orders GROUP BY rest ORDER BY sum(amount)
         DESC)",
      "SELECT town * 2 + count(*) FROM users GROUP BY town ORDER BY 1",
      "SELECT lower(substr(name, 1, 1)), count(*) FROM users GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 4 OFFSET 1",
      "SELECT CASE WHEN count(*) > 11 THEN 'many' ELSE 'few' END FROM users GROUP BY town ORDER BY town",
      "SELECT DISTINCT town FROM users ORDER BY town DESC",
      "SELECT DISTINCT count(*) FROM orders GROUP BY user_id ORDER BY 1",
      "SELECT * FROM users ORDER BY name LIMIT 7 OFFSET 3",
      "SELECT name FROM users ORDER BY born DESC, id LIMIT 5",
      "SELECT id, score AS s FROM users ORDER BY s DESC, 1",
      "SELECT id FROM users ORDER BY town, id DESC LIMIT 9",
      "SELECT id FROM orders ORDER BY price DESC, id LIMIT 9",
      "SELECT id FROM users ORDER BY id LIMIT 0",
      {"SELECT id + ? FROM users WHERE score > ? ORDER BY id * ? LIMIT ? OFFSET ?", 100, 2.5, -1, 4, 2},
      {"SELECT town, sum(score * ?) FROM users WHERE id > ? GROUP BY town HAVING count(*) > ? ORDER BY 2", 2,
       5, 4},
      R"(SELECT u.name, sum(o.amount) AS total FROM users u JOIN orders o ON o.user_id = u.id GROUP BY u.id
         ORDER BY total DESC, u.id LIMIT 6)",
      R"(SELECT t.title, count(o.id) FROM users u JOIN towns t ON t.id = u.town LEFT JOIN orders o ON u.id =
         o.user_id GROUP BY t.id ORDER BY t.title)",
      "SELECT count(*) FROM users, orders WHERE amount BETWEEN 2 AND 6 AND (users.id = user_id)",
      "SELECT count(*) FROM users u WHERE NOT EXISTS (SELECT 1 FROM orders o WHERE o.user_id = u.id)",
      R"(SELECT count(*) FROM users WHERE id IN (SELECT user_id FROM orders WHERE amount > 6) AND town IN
         (SELECT id FROM towns))",
      "SELECT id, score FROM users ORDER BY (2), 1 LIMIT 5",
      "SELECT town, count(*) FROM users GROUP BY town HAVING town > '0' AND count(*) > 0 ORDER BY 1",
      "SELECT count(*) FROM towns"};
  if (dialect() == Dialect::Mysql)
    queries.emplace_back("SELECT id, amount * 2 AS d FROM orders HAVING d > 12 ORDER BY id");
  for (int id = 1; dialect() == Dialect::Sqlite && id <= 6; ++id)
    queries.emplace_back("SELECT name, count(*) FROM users WHERE id = ?", id);
  if (dialect() == Dialect::Sqlite) queries.emplace_back("SELECT name, max(score) FROM users");
  if (dialect() == Dialect::Postgresql) {
    queries.emplace_back(
        "SELECT extract(decade FROM born)::int, count(*) FILTER (WHERE score > 3) FROM users GROUP BY 1 "
        "ORDER BY 1");
    queries.emplace_back(
        "SELECT id FROM users ORDER BY town NULLS FIRST, id OFFSET $1 ROWS FETCH FIRST 8 ROWS ONLY", 2);
  } else {
    queries.emplace_back(
        "SELECT town, count(*) AS n FROM users GROUP BY town HAVING n > 5 ORDER BY n DESC, town LIMIT 1, 2");
  }
  for (const Sql& query : queries) {
    std::string answer;
    fault_of([&] { answer = text(own.query_all(query)); }, &answer);
    EXPECT_EQ(answer, text(run_on(oracle, query))) << query.text;
  }
  EXPECT_EQ(own.query_all("SELECT id FROM users LIMIT 5 OFFSET 37").size(), 3U);

  for (const std::string& query : std::vector<std::string>{
           "SELECT count(*) FROM users a JOIN users b ON a.town = b.town",
           "SELECT count(*) FROM users u JOIN orders o ON o.user_id = u.id OR o.amount = 1",
           "SELECT count(*) FROM towns t LEFT JOIN users u ON u.town = t.id",
           "SELECT id FROM users WHERE score > (SELECT avg(score) FROM users)",
           "SELECT id FROM users WHERE town IN (SELECT user_id FROM orders)",
           "SELECT id FROM users WHERE id IN (SELECT id FROM orders)",
           "SELECT id FROM users WHERE EXISTS (SELECT 1 FROM orders WHERE user_id = id)",
           "SELECT id FROM towns WHERE id IN (SELECT town FROM users)",
           "SELECT max(n) FROM (SELECT count(*) AS n FROM users GROUP BY town) AS t",
           "SELECT town FROM users UNION SELECT amount FROM orders",
           "SELECT rank() OVER (ORDER BY score) FROM users", "SELECT * FROM unlisted",
           "SELECT count(*) FROM graph_pagerank('g')", "SELECT bm25_score(users, 'a') FROM users",
           "SELECT id, name FROM users ORDER BY 2 COLLATE nocase",
           "SELECT count(*) FROM users WHERE id IN (SELECT user_id FROM orders GROUP BY amount)",
           R"(SELECT count(*) FROM orders a, users u LEFT JOIN orders b ON b.user_id = a.user_id AND b.user_id
         = u.id)",
           "DELETE FROM users",
           dialect() == Dialect::Postgresql ? "SELECT string_agg(name, ',') FROM users"
                                            : "SELECT group_concat(name) FROM users"})
    EXPECT_EQ(fault_of([&] { own.query_all(query); }), Fault::Misuse) << query;

  // Only a limit that is pushed down keeps the page under this.
  config.max_rows = 15;
  EXPECT_EQ(text(router().query_all("SELECT id FROM users ORDER BY id DESC LIMIT 3 OFFSET 2")), "38;37;36");
  EXPECT_EQ(fault_of([&] { router().query_all("SELECT id FROM users"); }), Fault::TooBig);

  EXPECT_EQ(admin().execute_all({"UPDATE users SET score = ? WHERE id <= 30", 0}), 30);
  for (const char* change :
       {"INSERT INTO users(id) VALUES (99)", "UPDATE users SET id = id + 100", "DROP TABLE skerry_keys",
        "DELETE FROM users WHERE score < (SELECT max(score) FROM users)"})
    EXPECT_EQ(fault_of([&] { admin().execute_all(change); }), Fault::Misuse) << change;
  const std::string chance = dialect() == Dialect::Mysql ? "rand()" : "random()";
  EXPECT_EQ(fault_of([&] {
              admin().execute_all("UPDATE towns SET title = substr(concat(" + chance + ", ''), 1, 12)");
            }),
            Fault::Inconsistent);
  add_shard("d");
  config.shards.push_back({"e", config.shards.back().endpoint});
  config.shards.back().endpoint.path += "/missing/file";
  config.shards.back().endpoint.database += "_missing";
  EXPECT_EQ(fault_of([&] { admin().init(); }), Fault::Unavailable);
  config.shards.pop_back();
  admin().execute_all("UPDATE towns SET title = 'Uig' WHERE id = 9");
  EXPECT_EQ(fault_of([&] { admin().init(); }), Fault::Inconsistent);
  run_on("d", "DELETE FROM towns");
  admin().rebalance();
  EXPECT_EQ(text(run_on("d", "SELECT count(*) FROM towns")), "3");
  EXPECT_EQ(admin().verify().problems, std::vector<std::string>());
}

}  // namespace
}  // namespace skerry::shard
