#include "workloads/vector/pipeline.hpp"

namespace tpusim {

Pipeline::Pipeline(Code& code, Count buffers, const std::function<void()>& once, const Writer& fill,
                   const Writer& work)
    : buffers_(buffers), first_(code.entry()) {
    once();
    if (buffers == 2) {
        fill(0);
        code.add(vec::halt());
    }
    for (Count buffer = 0; buffer < buffers; ++buffer) {
        filling_[buffer] = code.entry();
        fill(buffers - 1 - buffer);
        if (buffers == 1) code.add(vec::barrier());
        working_[buffer] = code.entry();
        work(buffer);
        code.add(vec::halt());
    }
}

void Pipeline::add_steps(Nest& nest, Count steps, const Pointer& point_fill,
                         const Pointer& point_work) const {
    const Count last = steps - 1;
    const auto run = [&](const Affine& step, Count pc) {
        point_fill(step + (buffers_ - 1));
        point_work(step);
        nest.add(VectorRun{pc});
    };
    if (buffers_ == 1) {
        run(0, first_);
        return nest.loop("step", last, [&](const Affine& step) { run(step + 1, filling_[0]); });
    }
    point_fill(0);
    nest.add(VectorRun{first_});
    // A fill names its place in L1 in the code, so the loop takes two steps a trip.
    nest.loop("pair", last / 2, [&](const Affine& pair) {
        run(pair * 2, filling_[0]);
        run(pair * 2 + 1, filling_[1]);
    });
    if (last % 2 == 1) run(last - 1, filling_[0]);
    point_work(last);
    nest.add(VectorRun{working_[last % 2]});
}

}  // namespace tpusim
