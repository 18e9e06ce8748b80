#pragma once

#include <cstdio>
#include <string>
#include <string_view>

namespace tpusim {

/// A whole file, as it is. Refuses a missing, unreadable or oversized one.
std::string read_file(const std::string& path);

/// Text as people save it, made plain: UTF-8 with no byte-order mark, and LF line ends.
std::string plain_text(std::string bytes);

/// Whether what plain_text() gave is no text at all.
bool is_binary(std::string_view text);

inline std::string read_text(const std::string& path) { return plain_text(read_file(path)); }

/// The same for a config, a table or the like, with a lower limit on its size.
std::string read_small_text(const std::string& path);

/// An output that appears whole or not at all. Make it before the work starts, so that a path
/// that cannot be written is refused early. "-" is standard output.
class OutputFile {
public:
    explicit OutputFile(std::string path);
    OutputFile(const OutputFile&) = delete;
    OutputFile& operator=(const OutputFile&) = delete;
    /// Without a commit, whatever stood at the path stays.
    ~OutputFile();

    void write(std::string_view bytes);
    void commit();
    [[nodiscard]] bool is_standard_output() const { return path_ == "-"; }

private:
    void open_scratch();
    [[noreturn]] void fail() const;

    std::string path_;
    std::string scratch_path_;
    std::FILE* stream_ = nullptr;
};

/// Writes a whole file through an OutputFile.
void write_file(const std::string& path, std::string_view bytes);

}  // namespace tpusim
