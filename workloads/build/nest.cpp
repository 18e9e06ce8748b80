#include "workloads/build/nest.hpp"

#include <stdexcept>
#include <utility>

namespace tpusim {

Affine Nest::dimension(std::string name, Count size) {
    if (size == 1) return 0;
    if (!body_.empty() || !grid_.setup.empty() || open_loops_ > 0) {
        throw std::logic_error("a grid's dimensions come before its instructions");
    }
    grid_.dimensions.push_back({std::move(name), size});
    return Affine::index(kFirstGridIndex + grid_.dimensions.size() - 1);
}

void Nest::loop(std::string name, const Affine& trips, const Block& block) {
    if (trips.is_constant() && trips.constant() <= 1) {
        if (trips.constant() == 1) block(0);
        return;
    }
    Body outer = std::exchange(body_, {});
    const Affine index = Affine::index(kFirstGridIndex + grid_.dimensions.size() + open_loops_);
    ++open_loops_;
    block(index);
    --open_loops_;
    Body inner = std::exchange(body_, std::move(outer));
    body_.emplace_back().content = Loop{std::move(name), trips, std::move(inner)};
}

void Nest::add(Operation operation) {
    std::get<Instruction>(body_.emplace_back().content).operation = std::move(operation);
}

void Nest::setup(const std::function<void()>& block) {
    if (open_loops_ > 0) throw std::logic_error("a grid's setup stands outside its loops");
    std::swap(body_, grid_.setup);
    block();
    std::swap(body_, grid_.setup);
}

Grid Nest::finish() {
    grid_.body = std::exchange(body_, {});
    return std::exchange(grid_, {});
}

Place ring(const Affine& base, const Affine& turn, Count depth, Count pitch) {
    if (depth == 1) return {base};
    if (turn.is_constant()) return {base + turn.constant() % depth * pitch};
    return {base, turn, depth, pitch};
}

}  // namespace tpusim
