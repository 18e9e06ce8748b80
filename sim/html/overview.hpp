#pragma once

#include <map>
#include <string>
#include <vector>

#include "isa/formats/text/named_instructions.hpp"
#include "isa/io/json.hpp"
#include "sim/harness/findings.hpp"
#include "sim/html/unit_record.hpp"
#include "sim/trace/links.hpp"

namespace tpusim::html {

/// A run reduced to what its page draws, at a size that does not grow with its length. Each stage
/// has a share of the page's room, and fills it with its units' rows and totals, and then with the
/// spans of those that waited most.
class Overview : public trace::Timeline {
public:
    Overview(const trace::Links& links, const Findings& findings);

    void run_begins(const std::vector<std::string>& units) override;
    void stage_begins(Count stage, Cycles start) override;
    void state(int unit, const trace::Span& span) override;
    void transfer(int link, const trace::Span& span, double bytes) override;
    void stage_ends(const trace::StageRun& run) override;
    void run_ends(const trace::Ending& ending) override;

    [[nodiscard]] Json timeline_json() const;
    [[nodiscard]] Json links_json() const;

private:
    struct Load {
        double bytes = 0;
        /// A link may still be busy as its round settles, after the stage's end.
        double cycles = 0;
    };

    void add_stage_loads(Count repeats);
    [[nodiscard]] Count stage_room() const;
    [[nodiscard]] Count room_of_column(const std::vector<int>& units) const;
    [[nodiscard]] Json causes_by_group(const std::vector<int>& units, const Columns& columns) const;
    void add_units(Json& stage, std::vector<int> units, const Columns& columns);

    const trace::Links& links_;
    const Findings& findings_;
    NamedInstructions instructions_;
    /// Of one run of each stage.
    double predicted_cycles_ = 0;
    std::vector<std::string> unit_names_;
    Json stages_ = Json::array();
    /// By link: in the latest stage, and in those before it with their repeats.
    std::vector<Load> stage_loads_;
    std::vector<Load> run_loads_;
    trace::Ending ending_;

    Count stage_ = 0;
    Cycles stage_start_;
    std::vector<UnitRecord> units_;
    /// By what the page calls it; and which of them each link adds to.
    std::map<std::string, trace::Bins> traffic_;
    std::vector<trace::Bins*> traffic_of_link_;
};

}  // namespace tpusim::html
