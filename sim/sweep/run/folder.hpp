#pragma once

#include <map>
#include <string>

#include "sim/sweep/table/table.hpp"

namespace tpusim::sweep {

/// Where a sweep keeps its plan, its finished points and its results (docs/sweeps.md).
class Folder {
public:
    explicit Folder(const std::string& path);
    Folder(const Folder&) = delete;
    Folder& operator=(const Folder&) = delete;
    ~Folder();

    /// Absolute.
    [[nodiscard]] const std::string& root() const { return root_; }
    [[nodiscard]] std::string path(std::string_view name) const;
    /// The same, for a folder, which it makes.
    [[nodiscard]] std::string subfolder(std::string_view name) const;

    /// Makes the folder if need be, and keeps other sweeps out until this process ends. Refuses a
    /// folder that holds something else.
    void claim();
    [[nodiscard]] bool has_plan() const;
    [[nodiscard]] Plan plan() const;
    void store(const Plan& plan) const;
    /// Removes the finished points and the results.
    void discard_work() const;

    /// Adds to `table` what journals whose names start with `writer` have gained since the last
    /// call.
    void read_journals(Table& table, std::string_view writer = "");
    void write_results(const Table& table) const;

private:
    void read_journal(const std::string& file, Table& table);

    std::string name_;
    std::string root_;
    int lock_ = -1;
    /// How much of each journal has been read.
    std::map<std::string, Count> read_bytes_;
    std::string identity_;
};

/// One process's record of the points that it has finished. Each has a file of its own, so writers
/// need no lock on a shared file system, and none appends to a line that a kill cut short.
class Journal {
public:
    Journal(const Folder& folder, const Plan& plan, std::string_view writer);
    Journal(const Journal&) = delete;
    Journal& operator=(const Journal&) = delete;
    ~Journal();

    /// When this returns, a kill cannot lose the point.
    void record(Model model, Count index, const Outcome& outcome);

private:
    void append(const Json& line);

    std::string path_;
    int file_ = -1;
};

}  // namespace tpusim::sweep
