#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <string_view>

namespace tpusim {

/// While one lives, no OutputFile of its thread may replace a file that the thread reads, under
/// any name and in either order. A command holds one; with none, these functions do nothing.
class InputGuard {
public:
    InputGuard();
    InputGuard(const InputGuard&) = delete;
    InputGuard& operator=(const InputGuard&) = delete;
    ~InputGuard();

    [[nodiscard]] const std::set<std::filesystem::path>& inputs() const { return inputs_; }

    /// For a file, or a folder with all that is in it. It need not exist yet.
    static void note_input(const std::string& path);
    /// `output` names the writer until it calls forget_output().
    static void note_output(const void* output, const std::string& path);
    static void forget_output(const void* output);

    /// Writes a file that the command keeps up to date itself, such as a sweep's manifest.
    static void rewrite(const std::string& path, std::string_view bytes);

private:
    InputGuard* outer_;
    /// As they were given, and made absolute.
    std::set<std::filesystem::path> inputs_;
    std::map<const void*, std::filesystem::path> outputs_;
};

}  // namespace tpusim
