#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "sim/sweep/formula/formula.hpp"
#include "sim/sweep/plan/point_configs.hpp"
#include "sim/sweep/table/table.hpp"

namespace tpusim {
struct Parameter;
}

namespace tpusim::sweep {

/// "area_mm2" for "area". Any other name stays as it is.
std::string whole_figure_name(std::string_view name);

/// The figures and the keys of a sweep's points, as formulas name and read them.
class PointNames {
public:
    /// `table` must outlive it.
    explicit PointNames(const Table& table) : table_(table) {}

    /// Empty for a name that is neither. Its slot is one for read().
    std::optional<FormulaName> find(const std::string& name);
    /// Every name that find() knows, for suggestions.
    [[nodiscard]] std::vector<std::string> all() const;

    [[nodiscard]] bool reads_configs() const { return !machine_keys_.empty(); }

    /// `model` must have figures for the point.
    FormulaValue read(std::size_t slot, Count point, Model model);

private:
    using Reader = std::function<FormulaValue(Count point, Model model)>;

    FormulaName add(FormulaType type, Reader reader);
    std::optional<FormulaName> find_figure(const std::string& name);
    std::optional<FormulaName> find_sweep_key(const std::string& name);
    std::optional<FormulaName> find_machine_key(const std::string& name);
    /// Of `machine_keys_`, on a point's machine.
    const std::vector<FormulaValue>& machine_values(Count point);

    const Table& table_;
    std::vector<Reader> readers_;
    std::vector<const Parameter*> machine_keys_;
    /// Read only if a formula names a key of the machine.
    std::optional<PointConfigs> configs_;
    /// By the first point that has the machine.
    std::unordered_map<Count, std::vector<FormulaValue>> machines_;
};

}  // namespace tpusim::sweep
