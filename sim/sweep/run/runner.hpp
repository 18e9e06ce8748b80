#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "sim/sweep/run/evaluator.hpp"
#include "sim/sweep/run/folder.hpp"

namespace tpusim::sweep {

/// Runs some points with one model, and puts in the table those that finish.
using Backend = std::function<void(Model, const std::vector<Count>&)>;

/// Predicts every point and simulates the best, but for those that are finished already. Gives the
/// number of points that were lost with nothing to say why.
Count complete(Table& table, const Backend& backend);

/// Those of `points` that `model` has yet to finish.
std::vector<Count> unfinished(const Table& table, Model model, std::vector<Count> points);

/// "predicted" or "simulated".
std::string past_tense(Model model);

/// The back end that uses this machine's cores.
class LocalRunner {
public:
    /// With no folder nothing is kept. `writer` starts the journal's name. `jobs` of 0 is one for
    /// each core.
    LocalRunner(Table& table, const Folder* folder, std::string writer, Count jobs);

    void run(Model model, const std::vector<Count>& points);

private:
    Table& table_;
    const Folder* folder_;
    std::string writer_;
    Count jobs_;
    Evaluator evaluator_;
    std::optional<Journal> journal_;
};

}  // namespace tpusim::sweep
