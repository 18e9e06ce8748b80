#pragma once

#include <queue>
#include <string>
#include <vector>

#include "hw/stats/observer.hpp"
#include "isa/io/file.hpp"
#include "isa/machine/machine.hpp"

namespace tpusim {

/// Writes every flit on every link of a mesh, and every DRAM burst, as CSV in order of time. Linked
/// meshes add a column for the mesh, and every beat between them.
class FlitTrace : public Observer {
public:
    FlitTrace(const std::string& path, const Machine& machine);
    void commit() { file_.commit(); }

    void stage_begins(Count stage) override { stage_ = stage; }
    void stage_ends(Cycles length) override;
    void host(const HostEvent& event) override;
    void interlink(const InterlinkCrossing& crossing) override;
    void flit(const FlitCrossing& crossing) override;
    void dram(const DramBurst& burst) override;

private:
    using Row = std::pair<Cycles, std::string>;

    void add(Cycles at, Count mesh, const std::string& row);
    void write_earliest();

    OutputFile file_;
    bool linked_;
    Count stage_ = 0;
    std::priority_queue<Row, std::vector<Row>, std::greater<>> held_;
};

}  // namespace tpusim
