#pragma once

#include "harness/measure.h"
#include "suites/oltp_tables.h"

/// The measurements of the `oltp` suite. Each expects its data set, in the variant's state.
namespace skerry::bench::oltp {

Outcome read_by_id(Fixture& fixture, const Variant& variant, bool in_transaction);
Outcome read_by_email(Fixture& fixture, const Variant& variant, bool in_transaction);
Outcome read_range(Fixture& fixture, const Variant& variant, int64_t length);
Outcome sum_values(Fixture& fixture, const Variant& variant);
Outcome count_groups(Fixture& fixture, const Variant& variant, const Grouping& grouping);
Outcome join_whole(Fixture& fixture, const Variant& variant);
Outcome join_by_key(Fixture& fixture, const Variant& variant);

/// `writes` is the number in a repetition.
Outcome insert_in_bulk(Fixture& fixture, const Variant& variant, int64_t writes);
Outcome insert_singly(Fixture& fixture, const Variant& variant, int64_t writes);
Outcome read_and_update(Fixture& fixture, const Variant& variant, int64_t writes, bool zipfian);

}  // namespace skerry::bench::oltp
