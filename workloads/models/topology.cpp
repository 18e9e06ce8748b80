#include "workloads/models/topology.hpp"

#include <algorithm>
#include <set>

#include "isa/base/context.hpp"
#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "workloads/models/topology_form.hpp"

namespace tpusim {
namespace {

/// A name, M, N and K.
constexpr std::size_t kLeastCells = 4;

/// A header and a title hold no number, nor a spreadsheet's error such as #REF!.
bool is_layer_row(const CsvRow& row) {
    return std::any_of(row.cells.begin() + 1, row.cells.end(), [](const std::string& cell) {
        const std::size_t first = cell.starts_with('-') ? 1 : 0;
        return (cell[first] >= '0' && cell[first] <= '9') ||
               (cell.starts_with('#') && cell.ends_with('!'));
    });
}

/// The layers or columns that one note is about.
std::string some_names(const std::vector<std::string>& names) {
    constexpr std::size_t kMostNamed = 3;
    if (names.size() <= kMostNamed) return join(names, ", ");
    return fmt::format("{} and {} more", join({names.begin(), names.begin() + kMostNamed}, ", "),
                       names.size() - kMostNamed);
}

class TopologyReader {
public:
    TopologyReader(const Csv& csv, Count batch) : csv_(csv), batch_(batch) {}

    Workload read(const std::string& name) {
        workload_.name = name;
        for (const CsvRow& row : csv_.rows()) {
            const bool wide = row.cells.size() >= kLeastCells || names_gemm_dims(row);
            if (is_total(row)) {
                workload_.notes.push_back(
                    fmt::format("line {} is a total, and no layer", row.line));
                continue;
            }
            // Below the first layer, a full row is a layer or the header again.
            if (is_layer_row(row) || (wide && form_ != nullptr && row.cells != header_.cells)) {
                add_layer(row);
            } else if (wide) {
                header_ = row;
            }
        }
        if (workload_.calls.empty()) {
            refuse(
                "{}: found no layer; a topology has rows of 'name, M, N, K' or of 'name, H, W, R, "
                "S, C, filters, stride'",
                name);
        }
        if (const std::vector<std::string> unread = unread_headings(); !unread.empty()) {
            workload_.notes.push_back("these columns are not read: " + some_names(unread));
        }
        if (!sparse_.empty()) {
            workload_.notes.push_back("sparsity is not modelled, so these layers run dense: " +
                                      some_names(sparse_));
        }
        if (!rounded_.empty()) {
            workload_.notes.push_back(
                "a filter stops at the input's edge, where SCALE-Sim takes one more step, in " +
                some_names(rounded_));
        }
        workload_.notes.emplace_back(
            "a topology's layers are not chained: each reads inputs of its own");
        return std::move(workload_);
    }

private:
    const TopologyForm& form_of(const CsvRow& row) {
        if (form_ != nullptr) return *form_;
        form_ = &topology_form(header_, row);
        columns_ = refusing_at([&] { return csv_.place(header_); },
                               [&] { return form_->columns(header_); });
        for (const char* heading : {"b", "batch", "batch_size"}) {
            if (const auto column = header_.find(heading)) batch_column_ = column;
        }
        return *form_;
    }

    [[nodiscard]] std::vector<std::string> unread_headings() const {
        std::vector<std::string> unread;
        for (std::size_t column = 0; column < header_.cells.size(); ++column) {
            const bool read = std::ranges::count(columns_, column) > 0 || column == batch_column_ ||
                              column == header_.find("sparsity");
            if (!read && !header_.cells[column].empty())
                unread.push_back(excerpt(header_.cells[column]));
        }
        return unread;
    }

    /// A spreadsheet's sum of the rows above.
    [[nodiscard]] bool is_total(const CsvRow& row) const {
        if (form_ == nullptr) return false;
        const std::string name = lowercase(row.cell(columns_[0]));
        return name == "total" || name == "totals" || name == "total:" || name == "grand total";
    }

    std::string unique_name(const CsvRow& row) {
        const std::string given =
            row.cell(columns_[0]).empty() ? "layer" : std::string(row.cell(columns_[0]));
        std::string name = given;
        while (!names_.insert(name).second)
            name = fmt::format("{}.{}", given, ++copies_[given] + 1);
        return name;
    }

    Count positive(const CsvRow& row, std::size_t column, const std::string& what) const {
        const Count value = csv_.integer(row, column, what);
        if (value < 1) refuse("{}: {} is {}; it must be 1 or more", csv_.place(row), what, value);
        return value;
    }

    /// Past the form's own columns, only a sparsity or a batch size means anything.
    Count read_extras(const CsvRow& row, const std::string& name) {
        const std::size_t next = header_.find("sparsity").value_or(form_->dims.size() + 1);
        const std::vector<std::string_view> ratio = split(row.cell(next), ':');
        if (ratio.size() == 2) {
            if (trim(ratio[0]) != trim(ratio[1])) {
                sparse_.push_back(fmt::format("{} ({})", excerpt(name), excerpt(row.cell(next))));
            }
        } else if (!row.cell(next).empty() && !row.cell(next).starts_with('#') &&
                   batch_column_ != next && header_.cell(next).empty()) {
            refuse(
                "{}: column {} holds '{}', but only a sparsity such as 2:4 may follow {}; remove "
                "it, or name the column in the header",
                csv_.place(row), next + 1, excerpt(row.cell(next)), form_->dims.back());
        }
        if (!batch_column_ || row.cell(*batch_column_).empty()) return 1;
        return positive(row, *batch_column_, "the batch size");
    }

    void add_layer(const CsvRow& row) {
        const TopologyForm& form = form_of(row);
        CallRequest request{.kernel = form.kernel, .name = unique_name(row)};
        Dims& dims = request.dims;
        for (std::size_t i = 0; i < form.dims.size(); ++i) {
            dims[form.dims[i]] = positive(row, columns_[i + 1], form.dims[i]);
        }
        const Count batch = checked_mul(batch_, read_extras(row, request.name));
        if (form.is_gemm()) {
            dims["m"] = checked_mul(dims["m"], batch);
        } else {
            dims["batch"] = batch;
            // SCALE-Sim runs a depthwise layer once for each channel, with all its filters.
            if (row.cell(columns_[0]).find("DP") != std::string_view::npos) {
                dims["groups"] = dims["c"];
                dims["filters"] = checked_mul(dims["filters"], dims["c"]);
            }
            if ((dims["h"] - dims["r"]) % dims["stride"] != 0 ||
                (dims["w"] - dims["s"]) % dims["stride"] != 0) {
                rounded_.push_back(excerpt(request.name));
            }
        }
        try {
            workload_.add_call(request);
        } catch (const InputError& error) {
            refuse("{}: {}", csv_.place(row), error.what());
        }
    }

    const Csv& csv_;
    Count batch_;
    Workload workload_;
    CsvRow header_;
    const TopologyForm* form_ = nullptr;
    std::vector<std::size_t> columns_;
    std::optional<std::size_t> batch_column_;
    std::set<std::string> names_;
    std::map<std::string, Count> copies_;
    std::vector<std::string> sparse_;
    std::vector<std::string> rounded_;
};

}  // namespace

Workload read_topology(const Csv& csv, const std::string& name, const Dims& dims) {
    for (const auto& [dim, value] : dims) {
        if (dim != "batch") refuse("--dim {}: a topology has only the dim batch", excerpt(dim));
        if (value < 1) refuse("--dim batch={}: it must be 1 or more", value);
    }
    return TopologyReader(csv, dims.empty() ? 1 : dims.at("batch")).read(name);
}

}  // namespace tpusim
