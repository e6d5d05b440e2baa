// Everything lies in one hash, so that eviction or deletion takes all of it or nothing.

#include <hiredis/hiredis.h>
#include <poll.h>

#include <csignal>

#include "directory/store.h"
#include "pool.h"

namespace skerry::shard {
namespace {

/// The arguments are the numbers of expected fields, writes and claims, then their names and values, and then
/// the names to read.
constexpr std::string_view kApply = R"(
local hash, at, applied = KEYS[1], 4, 1
for kind = 1, 3 do
  for _ = 1, tonumber(ARGV[kind]) do
    local name, value = ARGV[at], ARGV[at + 1]
    at = at + 2
    if applied == 0 then
    elseif kind == 1 then applied = (redis.call('HGET', hash, name) or '') == value and 1 or 0
    elseif value == '' then redis.call('HDEL', hash, name)
    else redis.call(kind == 2 and 'HSET' or 'HSETNX', hash, name, value) end
  end
end
local time = redis.call('TIME')
local reply = {applied, time[1] * 1000 + math.floor(time[2] / 1000)}
for i = at, #ARGV do reply[#reply + 1] = redis.call('HGET', hash, ARGV[i]) or '' end
return reply)";

struct Dispose {
  void operator()(redisContext* server) const { redisFree(server); }
  void operator()(redisReply* answer) const { freeReplyObject(answer); }
};
using Answer = std::unique_ptr<redisReply, Dispose>;

[[noreturn]] void fail_directory(const std::string& cause) {
  fail(Fault::Unavailable, "the directory is unavailable: " + cause);
}

std::string text_in(const redisReply* answer) { return {answer->str, answer->len}; }

/// hiredis sends without MSG_NOSIGNAL, so a server that goes away would end the host program.
class WithoutSigpipe {
 public:
  WithoutSigpipe() {
    sigemptyset(&pipe_);
    sigaddset(&pipe_, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &pipe_, &before_);
  }
  WithoutSigpipe(const WithoutSigpipe&) = delete;
  WithoutSigpipe& operator=(const WithoutSigpipe&) = delete;
  ~WithoutSigpipe() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

  void drop_pending() {
    const timespec now{};
    sigtimedwait(&pipe_, nullptr, &now);
  }

 private:
  sigset_t pipe_{};
  sigset_t before_{};
};

class RedisConnection {
 public:
  explicit RedisConnection(const Config& config) {
    const Endpoint& endpoint = config.directory;
    const timeval patience{std::clamp<time_t>(config.timeout.count() / 1000, 2, 10), 0};
    server_.reset(endpoint.host.starts_with('/')
                      ? redisConnectUnixWithTimeout(endpoint.host.c_str(), patience)
                      : redisConnectWithTimeout(endpoint.host.c_str(),
                                                endpoint.port != 0 ? endpoint.port : 6379, patience));
    if (server_ == nullptr) throw std::bad_alloc();
    if (server_->err != 0 || redisSetTimeout(server_.get(), patience) != REDIS_OK)
      fail_directory(server_->errstr);
    if (!endpoint.password.empty()) {
      // The server's own message may quote the password.
      if (send({"AUTH", endpoint.user.empty() ? "default" : endpoint.user, endpoint.password})->type ==
          REDIS_REPLY_ERROR)
        fail_directory("it refused the user or the password");
    }
    incarnation_ = config.is_directory_durable ? "durable" : run_id();
    script_ = text_in(call({"SCRIPT", "LOAD", kApply}).get());
  }

  bool can_be_kept() const { return server_->err == 0; }
  bool is_alive() const {
    pollfd watched{server_->fd, POLLIN, 0};
    return poll(&watched, 1, 0) == 0;
  }

  Answer call(const std::vector<std::string_view>& words) { return checked(send(words)); }

  Reply apply(const std::string& hash, const Request& request) {
    const std::string counts[] = {std::to_string(request.expected.size()),
                                  std::to_string(request.writes.size()),
                                  std::to_string(request.claims.size())};
    std::vector<std::string_view> words{"EVALSHA", script_, "1", hash, counts[0], counts[1], counts[2]};
    for (const std::vector<Field>* fields : {&request.expected, &request.writes, &request.claims}) {
      for (const Field& field : *fields)
        words.insert(words.end(),
                     {field.name, field.value == Store::kIncarnation ? incarnation_ : field.value});
    }
    words.insert(words.end(), request.reads.begin(), request.reads.end());
    Answer answer = send(words);
    if (answer->type == REDIS_REPLY_ERROR && text_in(answer.get()).starts_with("NOSCRIPT")) {
      words[0] = "EVAL";
      words[1] = kApply;
      answer = send(words);
    }
    answer = checked(std::move(answer));
    if (answer->elements != request.reads.size() + 2)
      fail_directory("its answer is not that of Valkey or Redis");
    Reply reply{answer->element[0]->integer != 0, answer->element[1]->integer, {}};
    for (size_t i = 2; i < answer->elements; ++i) reply.values.push_back(text_in(answer->element[i]));
    return reply;
  }

 private:
  Answer send(const std::vector<std::string_view>& words) {
    std::vector<const char*> starts;
    std::vector<size_t> sizes;
    for (const std::string_view word : words) {
      starts.push_back(word.data());
      sizes.push_back(word.size());
    }
    WithoutSigpipe signals;
    Answer answer(static_cast<redisReply*>(
        redisCommandArgv(server_.get(), static_cast<int>(words.size()), starts.data(), sizes.data())));
    if (answer != nullptr) return answer;
    signals.drop_pending();
    fail_directory(server_->errstr);
  }

  static Answer checked(Answer answer) {
    if (answer->type == REDIS_REPLY_ERROR) fail_directory(text_in(answer.get()));
    return answer;
  }

  /// It changes at a restart and at a failover, either of which can lose writes.
  std::string run_id() {
    const std::string info = text_in(call({"INFO", "server"}).get());
    const size_t start = info.find("run_id:");
    if (start == std::string::npos)
      fail_directory("it has no run_id. If it never loses a write, set `durable: true`");
    return info.substr(start, info.find('\r', start) - start);
  }

  std::unique_ptr<redisContext, Dispose> server_;
  std::string incarnation_;
  std::string script_;
};

class RedisStore final : public Store {
 public:
  explicit RedisStore(const Config& config)
      : hash_(config.directory.database.empty() ? "skerry" : config.directory.database),
        pool_(config.pool_size, config.timeout,
              [&config] { return std::make_unique<RedisConnection>(config); }) {}

  Reply apply(const Request& request) override { return borrow()->apply(hash_, request); }

  void scan(const std::string& prefix, const Page& page) override {
    std::string cursor = "0";
    do {
      const Answer answer = borrow()->call({"HSCAN", hash_, cursor, "MATCH", prefix + '*', "COUNT", "1000"});
      cursor = text_in(answer->element[0]);
      const redisReply* found = answer->element[1];
      std::vector<Field> fields;
      for (size_t i = 0; i + 1 < found->elements; i += 2)
        fields.push_back({text_in(found->element[i]), text_in(found->element[i + 1])});
      if (!fields.empty()) page(std::move(fields));
    } while (cursor != "0");
  }

  void reconnect() override { pool_.close_idle(); }

 private:
  Pool<RedisConnection>::Loan borrow() {
    Pool<RedisConnection>::Loan connection = pool_.borrow();
    if (connection == nullptr) fail(Fault::Busy, "all connections to the directory stayed in use");
    return connection;
  }

  std::string hash_;
  Pool<RedisConnection> pool_;
};

}  // namespace

std::unique_ptr<Store> open_redis_store(const Config& config) { return std::make_unique<RedisStore>(config); }

}  // namespace skerry::shard
