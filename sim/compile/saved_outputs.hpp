#pragma once

#include <list>

#include "isa/io/file.hpp"
#include "sim/cli/options.hpp"
#include "workloads/compile.hpp"

namespace tpusim {

Option save_option();

/// The outputs of a model that `--save` names.
class SavedOutputs {
public:
    /// Refuses a name that is no output, and a path that cannot be written.
    SavedOutputs(const Arguments& arguments, const Compiled& compiled);

    /// Simulates the program with no check between its kernels, and writes what it leaves.
    void write(const Machine& machine);

private:
    struct Saved {
        const ModelOutput& output;
        const std::optional<Stored>& place;
        OutputFile file;

        Saved(const ModelOutput& of, const std::optional<Stored>& at, const std::string& path)
            : output(of), place(at), file(path) {}
    };

    const Program& program_;
    std::list<Saved> saved_;
};

}  // namespace tpusim
