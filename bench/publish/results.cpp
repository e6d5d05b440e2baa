#include "publish/results.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "publish/files.h"
#include "publish/text.h"

namespace skerry::bench::publish {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kReadableVersion = 1;
constexpr int kMostDepth = 16;
/// Figures within these bounds have finite ratios and logarithms.
constexpr double kLeast = 1e-9;
constexpr double kMost = 1e18;

/// A JSON object that knows where it lies, so that an error can say so. Null counts as absent.
class Object {
 public:
  Object(const Json& json, std::string place) : json_(&json), place_(std::move(place)) {
    if (!json.is_object()) {
      throw std::runtime_error((place_.empty() ? "its content" : place_) + " must be an object");
    }
  }

  const Json& json() const { return *json_; }

  [[noreturn]] void reject(std::string_view key, std::string_view problem) const {
    throw std::runtime_error(fmt::format("{} {}", place_of(key), problem));
  }

  void require(std::initializer_list<const char*> keys) const {
    for (const char* key : keys) {
      if (find(key) == nullptr) reject(key, "is missing");
    }
  }

  std::string text(const std::string& key) const {
    const Json* value = find(key);
    if (value == nullptr) return {};
    if (!value->is_string()) reject(key, "must be a string");
    return value->get<std::string>();
  }

  bool flag(const std::string& key, bool otherwise) const {
    const Json* value = find(key);
    if (value == nullptr) return otherwise;
    if (!value->is_boolean()) reject(key, "must be true or false");
    return value->get<bool>();
  }

  std::optional<double> number(const std::string& key, double least = 0, double most = kMost) const {
    const Json* value = find(key);
    if (value == nullptr) return {};
    if (!value->is_number() || value->get<double>() < least || value->get<double>() > most) {
      reject(key, fmt::format("must be a number from {:g} to {:g}", least, most));
    }
    return value->get<double>();
  }

  std::optional<Object> object(const std::string& key) const {
    const Json* value = find(key);
    if (value == nullptr) return {};
    return Object(*value, place_of(key));
  }

  std::vector<Object> objects(const std::string& key) const {
    const Json* value = find(key);
    if (value == nullptr) return {};
    if (!value->is_array()) reject(key, "must be a list");
    std::vector<Object> list;
    for (const Json& item : *value)
      list.emplace_back(item, fmt::format("{}[{}]", place_of(key), list.size()));
    return list;
  }

  std::vector<double> times(const std::string& key) const {
    const Json* value = find(key);
    if (value == nullptr) return {};
    const auto is_time = [](const Json& item) { return item.is_number() && item >= kLeast && item <= kMost; };
    if (!value->is_array() || !std::all_of(value->begin(), value->end(), is_time))
      reject(key, "must be a list of times");
    return value->get<std::vector<double>>();
  }

  /// The enumerator, up to `last`, that the string names.
  template <typename Enum>
  Enum choice(const std::string& key, Enum last) const {
    const std::string name = text(key);
    for (int i = 0; i <= static_cast<int>(last); ++i) {
      if (name_of(static_cast<Enum>(i)) == name) return static_cast<Enum>(i);
    }
    reject(key, fmt::format("has the unknown value \"{}\"", name));
  }

 private:
  const Json* find(const std::string& key) const {
    const auto found = json_->find(key);
    return found == json_->end() || found->is_null() ? nullptr : &*found;
  }
  std::string place_of(std::string_view key) const {
    return fmt::format("{}{}{}", place_, place_.empty() ? "" : ".", key);
  }

  const Json* json_;
  std::string place_;
};

Json parse(const std::string& text) {
  const auto limit_depth = [](int depth, Json::parse_event_t, Json&) {
    if (depth > kMostDepth) throw std::runtime_error("it is nested too deeply to be a results file");
    return true;
  };
  try {
    return Json::parse(text, limit_depth);
  } catch (const Json::parse_error& error) {
    if (error.byte > text.size()) throw std::runtime_error("it is empty or cut short, so is not valid JSON");
    const auto line = 1 + std::ranges::count(std::string_view(text).substr(0, error.byte - 1), '\n');
    throw std::runtime_error(fmt::format("it is not valid JSON at line {}", line));
  } catch (const Json::out_of_range&) {
    throw std::runtime_error("it holds a number that is too large");
  }
}

void add_facts(RunFacts& run, const std::string& name, const Json& value) {
  if (value.is_object()) {
    for (const auto& item : value.items()) {
      add_facts(run, name.empty() ? item.key() : name + ": " + item.key(), item.value());
    }
  } else if (value.is_array()) {
    for (const Json& item : value) add_facts(run, name, item);
  } else if (value.is_number() && name.ends_with("_bytes")) {
    run.all.emplace_back(name, size_text(value.get<double>()));
  } else if (value.is_number_float()) {
    run.all.emplace_back(name, fmt::format("{:.4g}", value.get<double>()));
  } else if (!value.is_null()) {
    run.all.emplace_back(name, value.is_string() ? value.get<std::string>() : value.dump());
  }
}

RunFacts read_run(const Object& environment) {
  RunFacts run;
  const std::optional<double> cores = environment.number("available_cores");
  const std::optional<double> memory = environment.number("total_memory_bytes");
  run.machine = join({environment.text("cpu"), cores ? counted(static_cast<size_t>(*cores), "core") : "",
                      memory ? size_text(*memory) : "", environment.text("kernel")});
  run.host = environment.text("host");
  run.commit = environment.text("commit");
  run.command = environment.text("command");
  add_facts(run, "", environment.json());
  return run;
}

Target read_target(const Object& object) {
  return {object.number("target"), object.text("peer"), object.choice("verdict", Verdict::NotJudged)};
}

void read_figures(Entry& entry, const Object& record) {
  if (entry.metric == Metric::Scenario) {
    entry.passed = record.flag("passed", false);
    entry.only_measures = record.flag("only_measures", false);
  } else if (entry.metric == Metric::Size) {
    record.require({"disk_bytes"});
    entry.cost = std::max(*record.number("disk_bytes"), 1.0);
  } else {
    record.require({"ops_per_s"});
    entry.cost = 1e9 / *record.number("ops_per_s", kLeast);
    entry.spread = record.number("spread");
    entry.samples_ns = record.times("samples_ns_per_op");
    entry.rounds = static_cast<size_t>(record.number("rounds", 1).value_or(1));
    entry.recall = record.number("recall", 0, 1);
    entry.modularity = record.number("modularity", -1, 1);
  }
  if (const auto latency = record.object("latency_ns")) {
    entry.p5_ns = latency->number("p5");
    entry.p95_ns = latency->number("p95");
    // Every engine that keeps up with a rate takes the same time.
    if (entry.cost && record.flag("paced", false)) {
      entry.cost = std::max(latency->number("p50").value_or(0), 1.0);
      entry.spread.reset();
      entry.samples_ns.clear();
    }
  }
  for (const Object& point : record.objects("sweep")) {
    point.require({"recall", "ops_per_s"});
    entry.sweep.push_back({*point.number("recall", 0, 1), *point.number("ops_per_s", kLeast)});
  }
  if (const auto details = record.object("details")) {
    for (const auto& item : details->json().items()) {
      if (const auto value = details->number(item.key(), -kMost))
        entry.details.push_back({item.key(), *value});
    }
  }
}

Entry read_entry(const Object& record, Metric metric, size_t runs) {
  record.require({"suite", "workload", "workload_version", "variant", "engine", "status"});
  Entry entry;
  entry.suite = record.text("suite");
  entry.workload = record.text("workload");
  entry.workload_version = *record.number("workload_version");
  entry.variant = record.text("variant");
  entry.engine = record.text("engine");
  entry.engine_version = record.text("engine_version");
  entry.status = record.choice("status", Status::NotApplicable);
  entry.metric = record.json().contains("passed") ? Metric::Scenario : metric;
  entry.reason = record.text("reason");
  entry.note = record.text("note");
  entry.state = record.text("state");
  entry.language = record.text("language");
  entry.envelope = record.text("envelope");
  entry.cache = record.text("cache");
  entry.terms = join({fmt::format("{:.0f} rows", record.number("rows").value_or(0)),
                      counted(static_cast<size_t>(record.number("cores").value_or(0)), "core"),
                      size_text(record.number("memory_bytes").value_or(0)), record.text("durability"),
                      entry.cache == "cold" ? "cold" : ""});
  entry.run = static_cast<size_t>(record.number("run", 0, static_cast<double>(runs - 1)).value_or(0));
  if (entry.status == Status::Ok) read_figures(entry, record);
  for (const Object& place : record.objects("curves")) {
    place.require({"name", "axis", "x"});
    entry.places.push_back({place.text("name"), place.text("axis"), *place.number("x", kLeast),
                            place.text("detail"), place.text("series"), place.text("remark")});
  }
  if (const auto comparison = record.object("comparison")) entry.target = read_target(*comparison);
  if (const auto overhead = record.object("overhead")) {
    entry.overhead = {overhead->number("share", -1).value_or(0),
                      overhead->choice("verdict", Verdict::NotJudged)};
  }
  return entry;
}

Results read_top(const Object& top) {
  top.require({"schema_version"});
  if (const double version = *top.number("schema_version"); version != kReadableVersion) {
    top.reject("schema_version", fmt::format("is {:g}, and this skerry-bench reads only version {}", version,
                                             kReadableVersion));
  }
  top.require({"environment", "results"});
  Results results;
  results.runs.push_back(read_run(*top.object("environment")));
  for (const Object& environment : top.objects("appended")) results.runs.push_back(read_run(environment));
  results.runs.back().is_complete = top.flag("complete", true);
  for (const auto& [key, metric] : {std::pair{"results", Metric::Time}, {"sizes", Metric::Size}}) {
    for (const Object& record : top.objects(key)) {
      results.entries.push_back(read_entry(record, metric, results.runs.size()));
    }
  }
  for (const Object& mean : top.objects("means")) {
    results.means.push_back({mean.text("group"), mean.number("variants").value_or(0), mean.number("ratio"),
                             mean.number("worst_ratio"), mean.text("worst"), read_target(mean)});
  }
  for (const Object& workload : top.objects("workloads")) {
    results.workloads.push_back({workload.text("suite"), workload.text("name"), workload.text("summary")});
  }
  return results;
}

}  // namespace

std::filesystem::path results_file(const std::filesystem::path& input) {
  std::error_code ignored;
  return std::filesystem::is_directory(input, ignored) ? input / "results.json" : input;
}

Results read_results(const std::filesystem::path& file) {
  const std::string text = read_whole(file);
  try {
    const Json json = parse(text);
    return read_top(Object(json, ""));
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(printable(fmt::format("cannot use {}: {}", file.string(), error.what())));
  }
}

}  // namespace skerry::bench::publish
