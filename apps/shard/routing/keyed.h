// Statements that are routed by a key.

#pragma once

#include "cluster.h"

namespace skerry::shard {

/// Throws unless the statement is a query or changes rows.
void check_routable(const Cluster& cluster, const Sql& sql);

Result read_key(Cluster& cluster, const Key& key, const Sql& sql, const ReadOptions& options);
std::vector<Result> write_keys(Cluster& cluster, std::span<const Key> keys,
                               std::span<const Sql* const> statements, const WriteOptions& options);

void transact_on_key(Cluster& cluster, const Key& key, const std::function<void(KeyTransaction&)>& work,
                     const WriteOptions& options);
Key insert_under_new_key(Cluster& cluster, const Sql& insert, const WriteOptions& options);
/// From RETURNING, or from AUTO_INCREMENT.
int64_t generated_id_of(const Result& result);
std::optional<Key> find_alias(Cluster& cluster, const Alias& alias);

int64_t next_id_of(Cluster& cluster, const std::string& table);
/// The greatest value of the table's integer primary key, on any shard.
int64_t greatest_id(View& view, const std::string& table);

}  // namespace skerry::shard
