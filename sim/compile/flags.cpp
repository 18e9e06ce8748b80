#include "sim/compile/flags.hpp"

#include <algorithm>
#include <limits>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "sim/cli/distinct_paths.hpp"
#include "workloads/language/tile_kernel.hpp"
#include "workloads/models/load.hpp"

namespace tpusim {
namespace {

constexpr Count kLargestPin = 1 << 20;

/// Every NAME=VALUE of a repeatable flag; commas part several in one.
Settings assignments_of(const Arguments& arguments, const std::string& flag) {
    Settings found;
    for (const std::string& list : arguments.all(flag)) {
        for (const std::string_view assignment : split(list, ',')) {
            const std::vector<std::string_view> sides = split(assignment, '=');
            if (sides.size() != 2 || trim(sides[0]).empty()) {
                refuse("--{} {}: expected NAME=VALUE", flag, excerpt(list));
            }
            if (!found.emplace(lowercase(trim(sides[0])), trim(sides[1])).second) {
                refuse("--{} {} is given twice; keep one", flag, excerpt(sides[0]));
            }
        }
    }
    return found;
}

Dims dims_from(const Arguments& arguments) {
    Dims dims;
    for (const auto& [name, text] : assignments_of(arguments, "dim")) {
        const std::optional<Count> value = parse_integer(text);
        if (!value) refuse("--dim {}={}: expected a whole number", excerpt(name), excerpt(text));
        dims[name] = *value;
    }
    return dims;
}

void pin_tile(const std::string& text, GemmPins& pins) {
    const std::string lower = lowercase(text);
    std::vector<Count> sides;
    for (const std::string_view side : split(lower, 'x')) {
        sides.push_back(parse_integer(trim(side)).value_or(0));
    }
    const auto [least, most] = std::minmax_element(sides.begin(), sides.end());
    if (sides.size() < 2 || sides.size() > 3 || *least < 1 || *most > kLargestPin) {
        refuse("--tile {}: expected MxN or MxNxK in elements, such as 128x128x64", excerpt(text));
    }
    pins.tile_m = sides[0];
    pins.tile_n = sides[1];
    if (sides.size() == 3) pins.tile_k = sides[2];
}

void pin_multicast(const std::string& text, GemmPins& pins) {
    const std::string lower = lowercase(text);
    std::vector<Count> sizes;
    for (const std::string_view size : split(lower, 'x')) {
        sizes.push_back(parse_integer(trim(size)).value_or(0));
    }
    const auto in_range = [](Count size) { return size >= 1 && size <= kLargestPin; };
    if (sizes.empty() || sizes.size() > 2 || !std::ranges::all_of(sizes, in_range)) {
        refuse("--multicast {}: expected N or NxM, each from 1 to {}, such as 2 or 8x8",
               excerpt(text), kLargestPin);
    }
    pins.multicast = sizes[0];
    pins.cross = sizes.size() == 2 ? sizes[1] : 1;
}

GemmPins pins_from(const Arguments& arguments) {
    GemmPins pins{.buffers = arguments.integer("buffers", 1, kLargestPin),
                  .split = arguments.integer("split-k", 1, kLargestPin),
                  .band = arguments.integer("band", 0, kLargestPin),
                  .resident = arguments.integer("resident", 0, kLargestPin),
                  .units = arguments.integer("units", 0, kLargestPin)};
    if (const auto tile = arguments.text("tile")) pin_tile(*tile, pins);
    if (const auto teams = arguments.text("multicast")) pin_multicast(*teams, pins);
    if (const auto order = arguments.text("order")) {
        const std::string axis = lowercase(*order);
        if (axis != "m" && axis != "n") refuse("--order {}: expected m or n", excerpt(*order));
        pins.inner = axis == "m" ? Side::a : Side::b;
    }
    if (const auto axis = arguments.choice("shard", {"none", "m", "n", "k", "auto"});
        axis && *axis <= static_cast<std::size_t>(ShardAxis::k)) {
        pins.shard = static_cast<ShardAxis>(*axis);
    }
    if (const auto search = arguments.text("search")) {
        const std::string kind = lowercase(*search);
        if (kind != "quick" && kind != "exhaustive") {
            refuse("--search {}: expected quick or exhaustive", excerpt(*search));
        }
        pins.exhaustive = kind == "exhaustive";
    }
    return pins;
}

credits::Forced route_from(const std::string& text) {
    const std::string lower = lowercase(text);
    const std::size_t colon = lower.find(':');
    credits::Forced forced{credits::parse_route(lower.substr(0, colon))};
    if (colon != std::string::npos) forced.side = credits::parse_side(lower.substr(colon + 1));
    return forced;
}

std::optional<NumberFormat> format_from(const Arguments& arguments, const char* flag) {
    const auto text = arguments.text(flag);
    if (!text) return std::nullopt;
    const std::optional<NumberFormat> format = parse_number_format(*text);
    if (!format) {
        refuse("--{} {}: {}", flag, excerpt(*text), suggest(*text, format_names(number_formats())));
    }
    return format;
}

bool embeds_data(const Arguments& arguments) {
    return arguments.has("data") || arguments.has("seed") || arguments.has("input") ||
           arguments.has("save");
}

}  // namespace

std::vector<Option> compile_flags() {
    return {
        {"dim", "NAME=N", "bind a dim; repeatable", true},
        {"option", "NAME=WORD", "set an option of the kernel or the model; repeatable", true},
        {"dtype", "FORMAT", "operands in memory: one of cluster.formats (default: the first)"},
        {"weights", "FORMAT", "weights in memory, where they are narrower than --dtype"},
        {"result", "FORMAT", "what a GEMM writes where no kernel reads its result"},
        {"place", "TENSOR=chip",
         "start an input, or leave a result, in the scratchpad or staging store; repeatable", true},
        {"ignore-fit", "", "time a workload that does not fit in gmem, as if it did"},
        {"data", "", "embed inputs, seeded unless the model has them, and the results to expect"},
        {"input", "NAME=FILE", "the same, with an ONNX model's input from a .npy file; repeatable",
         true},
        {"seed", "N", "the same, from this seed (default 1)"},
        {"replace", "OP=FILE", "put a kernel of your own in the place of an operator; repeatable",
         true},
        {"fuse", "yes|no",
         "join biases, activations and elementwise chains to their neighbours (default yes)"},
        {"tile", "MxN[xK]", "pin the tile of each GEMM, in elements"},
        {"buffers", "N", "pin the steps along k that L1 holds"},
        {"split-k", "N", "pin the clusters that share the k of one tile"},
        {"order", "m|n", "pin the axis that neighbouring instances step along"},
        {"band", "N", "pin the tiles along that axis before a step along the other; 0 is all"},
        {"multicast", "N[xM]",
         "pin the neighbours that read their common operand once, and how many such teams share "
         "their own"},
        {"resident", "N",
         "pin the tiles for which an instance keeps its own operand in L1; 0 is off"},
        {"units", "N", "pin the most clusters to use; 0 is all"},
        {"shard", "m|n|k|none", "pin the dim along which linked meshes share each GEMM"},
        {"search", "quick|exhaustive", "how many tilings to price (default quick)"},
        {"route", "ROUTE[:SIDE]",
         "force each relayout: in-place, staging or gmem, as a scatter or a gather"},
        {"candidates", "N", "list the N best tilings of each GEMM, and each relayout's routes"},
    };
}

Workload workload_from(const Arguments& arguments, const GivenArrays& arrays) {
    Workload workload = load_workload(
        arguments.only("KERNEL"), dims_from(arguments), assignments_of(arguments, "option"),
        {embeds_data(arguments), named_paths(arguments, "input"), arrays});
    for (const auto& [calls, path] : named_paths(arguments, "replace")) {
        language::replace_calls(workload, calls, language::load_kernel(path));
    }
    return workload;
}

CompileOptions compile_options_from(const Arguments& arguments) {
    constexpr Count kMostCandidates = 1000;
    CompileOptions options{.pins = pins_from(arguments)};
    options.candidates = arguments.integer("candidates", 1, kMostCandidates).value_or(1);
    if (const auto route = arguments.text("route")) options.route = route_from(*route);
    for (const auto& [tensor, where] : assignments_of(arguments, "place")) {
        if (lowercase(where) == "chip") {
            options.on_chip.push_back(tensor);
        } else if (lowercase(where) != "gmem") {
            refuse("--place {}={}: expected chip or gmem", excerpt(tensor), excerpt(where));
        }
    }
    // A sweep gives a switch as a word.
    const auto ignores = arguments.choice("ignore-fit", {"no", "false", "yes", "true", ""});
    options.ignore_fit = ignores.value_or(0) >= 2;
    options.fuses = arguments.choice("fuse", {"yes", "no"}).value_or(0) == 0;
    options.dtype = format_from(arguments, "dtype");
    options.weights = format_from(arguments, "weights");
    options.result = format_from(arguments, "result");
    if (embeds_data(arguments)) {
        options.data_seed =
            arguments.integer("seed", 0, std::numeric_limits<Count>::max()).value_or(1);
    }
    return options;
}

std::string kernel_help() {
    std::vector<std::string> lines = {"Kernels:"};
    for (const Kernel& kernel : kernels()) {
        std::vector<std::string> dims;
        for (const DimDeclaration& dim : kernel.dims) {
            dims.push_back(dim.preset ? fmt::format("{}={}", dim.name, *dim.preset) : dim.name);
        }
        lines.push_back(fmt::format("  {:<17} {}", kernel.name, kernel.summary));
        if (!dims.empty()) lines.push_back(fmt::format("{:<20}dims: {}", "", join(dims, " ")));
        for (const RealDeclaration& real : kernel.reals) {
            lines.push_back(fmt::format("{:<20}option: {}={}", "", real.name, real.preset));
        }
        for (const std::string& list : kernel.lists) {
            lines.push_back(fmt::format("{:<20}option: {}=N:N:...", "", list));
        }
        for (const SettingDeclaration& setting : kernel.settings) {
            lines.push_back(
                fmt::format("{:<20}option: {}={}", "", setting.name, join(setting.choices, "|")));
        }
    }
    return join(lines, "\n");
}

}  // namespace tpusim
