#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "workloads/graph/workload.hpp"

namespace tpusim::calibrate {

/// The number in a row's column of this name, if there is one.
using ColumnReader = std::function<std::optional<Count>(const std::string&)>;

/// What the `op` of a table of measurements stands for: a kernel whose dims are columns, or an
/// operation that tables of GPU times give as m, n and k.
Workload workload_of_operation(std::string_view op, const ColumnReader& column);

}  // namespace tpusim::calibrate
