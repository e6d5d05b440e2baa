#include "report/results_file.h"

#include <fstream>
#include <nlohmann/json.hpp>

namespace skerry::bench {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kSchemaVersion = 1;

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

void add_times(Json& json, const Outcome& outcome) {
  const Figures& figures = outcome.figures;
  const Latencies& latency = figures.latency_ns;
  json["ops_per_s"] = 1e9 / outcome.median_ns();
  json["latency_ns"] = {{"p5", latency.p5},   {"p50", latency.p50}, {"p90", latency.p90},
                        {"p95", latency.p95}, {"p99", latency.p99}, {"p999", latency.p999},
                        {"max", latency.max}};
  json["latency_count"] = latency.count;
  json["latency_source"] = latency.from_separate_pass ? "separate pass" : "repetitions";
  json["operations"] = figures.operations;
  json["ns_per_op"] = outcome.median_ns();
  json["spread"] = outcome.spread();
  json["samples_ns_per_op"] = outcome.samples_ns;
  json["cpu_ns_per_op"] = figures.cpu_ns_per_operation;
  json["rounds"] = figures.rounds;
  json["retries"] = figures.retries;
  json["read_bytes_per_op"] = or_null(figures.read_bytes_per_operation);
  json["written_bytes_per_op"] = or_null(figures.written_bytes_per_operation);
  json["syncs_per_op"] = or_null(figures.syncs_per_operation);
  json["spill_bytes"] = or_null(figures.spill_bytes);
  json["disk_bytes"] = figures.disk_bytes != 0 ? Json(figures.disk_bytes) : Json();
  json["build_ns"] = or_null(figures.build_ns);
  if (figures.recall) json["recall"] = *figures.recall;
  if (figures.modularity) json["modularity"] = *figures.modularity;
}

Json describe(const Record& record, const Comparison& comparison, size_t run) {
  const Outcome& outcome = record.outcome;
  const bool is_ok = outcome.status == Status::Ok;
  Json json;
  json["suite"] = record.suite;
  json["workload"] = record.workload;
  json["workload_version"] = record.workload_version;
  json["variant"] = record.variant.name;
  json["engine"] = record.engine;
  json["engine_version"] = record.engine_version;
  json["status"] = name_of(outcome.status);
  if (!outcome.message.empty()) json["reason"] = outcome.message;
  json["run"] = run;
  json["language"] = record.language;
  json["form"] = record.variant.form;
  json["state"] = name_of(record.variant.state);
  json["rows"] = record.rows;
  json["durability"] = name_of(record.terms.durability);
  json["cores"] = record.terms.cores;
  json["memory_bytes"] = record.terms.memory_bytes;
  if (const std::optional<Enforcement> enforcement = outcome.figures.enforcement) {
    json["envelope"] = name_of(*enforcement);
    const bool is_held = enforcement != Enforcement::Unconstrained;
    json["memory_cap_bytes"] = is_held ? Json(record.caps.memory_bytes) : Json();
    json["disk_cap_bytes"] = is_held ? Json(record.caps.disk_bytes) : Json();
  }
  json["settings"] = record.settings;
  for (const std::string& setting : outcome.settings) json["settings"].push_back(setting);
  if (record.variant.metric != Variant::Metric::Size) {
    json["ops_per_s"] = nullptr;
    json["latency_ns"] = nullptr;
    json["peak_rss_bytes"] = nullptr;
  }
  if (record.variant.metric == Variant::Metric::Size) {
    json["disk_bytes"] = is_ok ? Json(outcome.figures.disk_bytes) : Json();
  } else if (record.variant.metric == Variant::Metric::Scenario) {
    json["passed"] = is_ok || outcome.is_fault() ? Json(outcome.passed()) : Json();
  } else if (is_ok) {
    json["cache"] = name_of(outcome.figures.cache);
    json["peak_rss_bytes"] = outcome.figures.peak_rss_bytes;
    add_times(json, outcome);
  }
  for (const CurvePoint& point : record.variant.curves) {
    Json place = {{"name", point.curve}, {"axis", point.axis}, {"x", point.x}};
    if (!point.detail.empty()) place["detail"] = point.detail;
    if (!point.series.empty()) place["series"] = point.series;
    if (!point.remark.empty()) place["remark"] = point.remark;
    json["curves"].push_back(std::move(place));
  }
  for (const SweepPoint& point : outcome.sweep) {
    json["sweep"].push_back(
        {{"setting", point.setting}, {"recall", point.recall}, {"ops_per_s", 1e9 / point.ns_per_query}});
  }
  if (record.variant.is_paced) json["paced"] = true;
  if (record.variant.only_measures) json["only_measures"] = true;
  if (!record.variant.note.empty()) json["note"] = record.variant.note;
  for (const Detail& detail : outcome.details) json["details"][detail.name] = detail.value;
  if (record.engine == kSubject) {
    Json& versus = json["comparison"];
    versus["peer"] = comparison.peer.empty() ? Json() : Json(comparison.peer);
    versus["ratio"] = or_null(comparison.ratio);
    versus["target"] = or_null(record.variant.target);
    versus["verdict"] = name_of(comparison.verdict);
  }
  for (const Comparison::Overhead& overhead : comparison.overheads) {
    if (overhead.binding != record.engine) continue;
    json["overhead"] = {
        {"share", overhead.share}, {"ns_per_op", overhead.extra_ns}, {"verdict", name_of(overhead.verdict)}};
  }
  return json;
}

/// An engine's message need not be valid UTF-8.
std::string dump(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

/// One of the file's lists. Its entries are kept as text, since every worker inherits this process's memory.
struct List {
  const char* name;
  std::vector<const char*> key_fields;
  std::vector<std::pair<std::string, std::string>> entries = {};

  void put(const Json& entry) {
    std::string key;
    for (const char* field : key_fields) key += dump(entry.at(field));
    const auto earlier = std::ranges::find(entries, key, &std::pair<std::string, std::string>::first);
    (earlier != entries.end() ? *earlier : entries.emplace_back(key, "")).second = dump(entry);
  }
};

void keep_aside(const std::filesystem::path& path) {
  for (int number = 1; std::filesystem::exists(path); ++number) {
    const std::filesystem::path other = path.parent_path() / ("results." + std::to_string(number) + ".json");
    if (!std::filesystem::exists(other)) std::filesystem::rename(path, other);
  }
}

}  // namespace

struct ResultsFile::Content {
  /// The last is this run's.
  std::vector<Json> environments;
  bool is_complete = false;
  List workloads{"workloads", {"suite", "name"}};
  List results{"results", {"suite", "workload", "variant", "engine"}};
  List sizes{"sizes", results.key_fields};
  List means{"means", {"group"}};

  std::array<List*, 4> lists() { return {&workloads, &results, &sizes, &means}; }

  void read(const std::filesystem::path& path) try {
    const Json json = Json::parse(std::ifstream(path));
    if (json.at("schema_version") != kSchemaVersion)
      throw std::runtime_error("cannot add to " + path.string() + ": it has another schema_version");
    environments.push_back(json.at("environment"));
    for (const Json& environment : json.at("appended")) environments.push_back(environment);
    for (List* list : lists()) {
      for (const Json& entry : json.at(list->name)) list->put(entry);
    }
  } catch (const Json::exception& error) {
    throw std::runtime_error("cannot add to " + path.string() +
                             ", which is no results file: " + error.what());
  }
};

ResultsFile::ResultsFile(std::filesystem::path path, const Environment& environment, Start start)
    : path_(std::move(path)), content_(std::make_unique<Content>()) {
  if (start == Start::New) keep_aside(path_);
  if (std::filesystem::exists(path_)) content_->read(path_);
  Json facts;
  for (const auto& fact : environment.facts)
    std::visit([&](const auto& value) { facts[fact.first] = value; }, fact.second);
  if (start == Start::Resume && !content_->environments.empty()) {
    content_->environments.back()["resumed_at"].push_back(facts.at("started_at"));
  } else {
    content_->environments.push_back(std::move(facts));
  }
  write();
}

ResultsFile::~ResultsFile() = default;

void ResultsFile::add(const Workload& workload, std::span<const Record> records,
                      const Comparison& comparison) {
  content_->workloads.put({{"suite", records.front().suite},
                           {"name", workload.name},
                           {"version", workload.version},
                           {"summary", workload.summary}});
  for (const Record& record : records) {
    List& list = record.variant.metric == Variant::Metric::Size ? content_->sizes : content_->results;
    list.put(describe(record, comparison, content_->environments.size() - 1));
  }
  write();
}

void ResultsFile::finish(std::span<const Mean> means) {
  for (const Mean& mean : means) {
    content_->means.put({{"group", mean.group.name},
                         {"variants", mean.count},
                         {"ratio", or_null(mean.comparison.ratio)},
                         {"target", or_null(mean.group.target)},
                         {"verdict", name_of(mean.comparison.verdict)},
                         {"worst_ratio", or_null(mean.worst_ratio)},
                         {"worst", mean.worst}});
  }
  content_->is_complete = true;
  write();
}

void ResultsFile::write() const {
  const std::vector<Json>& environments = content_->environments;
  const std::string draft = path_.string() + ".new";
  std::ofstream file(draft);
  file << "{\n\"schema_version\": " << kSchemaVersion << ",\n\"complete\": " << dump(content_->is_complete)
       << ",\n\"environment\": " << dump(environments.front(), 1)
       << ",\n\"appended\": " << dump(std::vector(environments.begin() + 1, environments.end()), 1);
  // An entry to a line, for grep and diff.
  for (const List* list : content_->lists()) {
    file << ",\n\"" << list->name << "\": [";
    const char* separator = "\n";
    for (const auto& entry : list->entries) file << std::exchange(separator, ",\n") << entry.second;
    file << "\n]";
  }
  file << "\n}\n";
  file.close();
  if (!file) throw std::runtime_error("cannot write " + draft);
  std::filesystem::rename(draft, path_);
}

}  // namespace skerry::bench
