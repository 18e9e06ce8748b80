#include "isa/io/input_guard.hpp"

#include <algorithm>
#include <utility>

#include "isa/base/error.hpp"
#include "isa/io/file.hpp"

namespace tpusim {
namespace {

namespace fs = std::filesystem;

thread_local InputGuard* current_guard = nullptr;

void require_apart(const fs::path& output, const fs::path& input) {
    std::error_code ignored;
    // A pipe or a device is written in place, and loses nothing.
    if (fs::is_other(output, ignored)) return;
    const fs::path written = fs::weakly_canonical(output, ignored);
    const fs::path read = fs::weakly_canonical(input, ignored);
    const bool within = !read.empty() && std::ranges::mismatch(read, written).in1 == read.end();
    if (!within && !fs::equivalent(output, input, ignored)) return;
    refuse("{}: cannot write: that is an input of this command{}; choose another path",
           output.string(), output == input ? "" : fmt::format(", as {}", input.string()));
}

}  // namespace

InputGuard::InputGuard() : outer_(std::exchange(current_guard, this)) {}

InputGuard::~InputGuard() { current_guard = outer_; }

void InputGuard::note_input(const std::string& path) {
    if (current_guard == nullptr) return;
    std::error_code ignored;
    const fs::path input = fs::absolute(path, ignored);
    for (const auto& output : current_guard->outputs_) require_apart(output.second, input);
    current_guard->inputs_.insert(input);
}

void InputGuard::note_output(const void* output, const std::string& path) {
    if (current_guard == nullptr || path.empty()) return;
    std::error_code ignored;
    const fs::path whole = fs::absolute(path, ignored);
    for (const fs::path& input : current_guard->inputs_) require_apart(whole, input);
    current_guard->outputs_[output] = whole;
}

void InputGuard::forget_output(const void* output) {
    if (current_guard != nullptr) current_guard->outputs_.erase(output);
}

void InputGuard::rewrite(const std::string& path, std::string_view bytes) {
    const InputGuard nothing_read;
    write_file(path, bytes);
}

}  // namespace tpusim
