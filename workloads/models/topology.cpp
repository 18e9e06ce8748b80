#include "workloads/models/topology.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"

namespace tpusim {
namespace {

struct TopologyForm {
    std::string kernel;
    /// The columns after the name.
    std::vector<std::string> dims;
    /// What SCALE-Sim's files call them.
    std::vector<std::string> headings;
};
const TopologyForm kGemmForm{"gemm", {"m", "n", "k"}, {"m", "n", "k"}};
const TopologyForm kConvForm{"conv",
                             {"h", "w", "r", "s", "c", "filters", "stride"},
                             {"ifmap height", "ifmap width", "filter height", "filter width",
                              "channels", "num filter", "strides"}};

/// The column of the name, then of each dim: by the header where it names every dim.
std::vector<std::size_t> topology_columns(const TopologyForm& form, const CsvRow& header) {
    std::vector<std::size_t> in_order(form.dims.size() + 1);
    std::iota(in_order.begin(), in_order.end(), 0);
    std::vector<std::size_t> columns = {0};
    for (std::size_t i = 0; i < form.dims.size(); ++i) {
        std::optional<std::size_t> column = header.find(form.headings[i]);
        if (!column) column = header.find(form.dims[i]);
        if (!column) return in_order;
        columns.push_back(*column);
    }
    while (std::count(columns.begin(), columns.end(), columns[0]) > 1) ++columns[0];
    return columns;
}

/// A header and a title hold no number, nor a spreadsheet's error such as #REF!.
bool is_layer_row(const CsvRow& row) {
    return std::any_of(row.cells.begin() + 1, row.cells.end(), [](const std::string& cell) {
        const std::size_t first = cell.starts_with('-') ? 1 : 0;
        return (cell[first] >= '0' && cell[first] <= '9') ||
               (cell.starts_with('#') && cell.ends_with('!'));
    });
}

/// The layers that one note is about.
std::string some_layers(const std::vector<std::string>& layers) {
    constexpr std::size_t kMostNamed = 3;
    if (layers.size() <= kMostNamed) return join(layers, ", ");
    return fmt::format("{} and {} more", join({layers.begin(), layers.begin() + kMostNamed}, ", "),
                       layers.size() - kMostNamed);
}

class TopologyReader {
public:
    TopologyReader(const Csv& csv, Count batch) : csv_(csv), batch_(batch) {}

    Workload read(const std::string& name) {
        workload_.name = name;
        for (const CsvRow& row : csv_.rows()) {
            const bool wide = row.cells.size() > kGemmForm.dims.size();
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
        if (!sparse_.empty()) {
            workload_.notes.push_back("sparsity is not modelled, so these layers run dense: " +
                                      some_layers(sparse_));
        }
        if (!rounded_.empty()) {
            workload_.notes.push_back(
                "a filter stops at the input's edge, where SCALE-Sim takes one more step, in " +
                some_layers(rounded_));
        }
        workload_.notes.emplace_back(
            "a topology's layers are not chained: each reads inputs of its own");
        return std::move(workload_);
    }

private:
    /// By the header where it tells, and otherwise by the first layer.
    const TopologyForm& form_of(const CsvRow& row) {
        if (form_ != nullptr) return *form_;
        const bool gemm = (header_.find("m") && header_.find("n") && header_.find("k")) ||
                          (row.cells.size() <= kGemmForm.dims.size() + 2 &&
                           header_.cells.size() <= kConvForm.dims.size());
        form_ = gemm ? &kGemmForm : &kConvForm;
        columns_ = topology_columns(*form_, header_);
        return *form_;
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
        const std::size_t next = form_->dims.size() + 1;
        const std::optional<std::size_t> batch =
            header_.find("batch_size") ? header_.find("batch_size") : header_.find("batch");
        const std::vector<std::string_view> ratio = split(row.cell(next), ':');
        if (ratio.size() == 2) {
            if (trim(ratio[0]) != trim(ratio[1])) {
                sparse_.push_back(fmt::format("{} ({})", excerpt(name), excerpt(row.cell(next))));
            }
        } else if (!row.cell(next).empty() && batch != next && header_.cell(next).empty()) {
            refuse(
                "{}: column {} holds '{}', but only a sparsity such as 2:4 may follow {}; remove "
                "it, or name the column in the header",
                csv_.place(row), next + 1, excerpt(row.cell(next)), form_->dims.back());
        }
        return batch && !row.cell(*batch).empty() ? positive(row, *batch, "the batch size") : 1;
    }

    void add_layer(const CsvRow& row) {
        const TopologyForm& form = form_of(row);
        CallRequest request{.kernel = form.kernel, .name = unique_name(row)};
        Dims& dims = request.dims;
        for (std::size_t i = 0; i < form.dims.size(); ++i) {
            dims[form.dims[i]] = positive(row, columns_[i + 1], form.dims[i]);
        }
        const Count batch = checked_mul(batch_, read_extras(row, request.name));
        if (&form == &kGemmForm) {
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
