#pragma once

#include "workloads/language/plan.hpp"
#include "workloads/language/run_code.hpp"

namespace tpusim::language {

/// The place in a program at which steps are being written.
struct Site {
    Nest nest;
    /// What each of the kernel's indices comes to, by position.
    std::vector<Affine> indices;
    /// By scope: how many times the unit has entered it before, or a count that does as well.
    std::vector<Affine> turns;
    IndexSpace space;
    Count steps_written = 0;

    [[nodiscard]] Affine at(const Affine& value) const { return substituted(value, indices); }
    [[nodiscard]] TensorSlice at(TensorSlice slice) const;
    [[nodiscard]] Interval range(const Affine& value) const;
    /// `offset` into the buffer that a scope has now. `unit` turns entries into words.
    [[nodiscard]] Place buffer(const Buffers& buffers, ScopeId scope, const Affine& offset = 0,
                               Count unit = 1) const;
    void loop(const std::string& name, const Affine& trips, const Nest::Block& block);
};

/// A drain of `blocks` from `offset` in a sum's buffer. It has no format or destination yet.
Drain drain_of(const Plan& plan, const Site& site, ValueId sum, Count subtiles,
               const Affine& offset = 0);

/// Writes the vector core's part of one grid, and the drains that reach it.
class VectorWriter {
public:
    /// Code by the run and what its place decides. It serves every arrangement.
    using CodeCache = std::map<std::vector<Count>, RunCode>;

    VectorWriter(const Plan& plan, Site& site, CodeCache& cache)
        : plan_(plan), site_(site), cache_(cache) {}

    /// False where the registers run out.
    bool add_run(std::size_t id);
    void hand_over(std::size_t id, ValueId sum, const Affine& band, bool whole);
    /// Call it last, when all the code is known.
    void add_setup();

private:
    const RunCode* code_of(std::size_t id);
    Count address_of(const std::vector<std::uint32_t>& words, std::string_view place);
    void set(const DescriptorUse& use, const Affine& band, const Place& outside = {});
    void fetch(std::size_t id, const RunCode& code, const Affine& band, bool each_band);
    void run_band(std::size_t id, Count pc, const Affine& band);

    const Plan& plan_;
    Site& site_;
    CodeCache& cache_;
    std::vector<std::uint32_t> words_;
    std::map<std::vector<std::uint32_t>, Count> addresses_;
};

}  // namespace tpusim::language
