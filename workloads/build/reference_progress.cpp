#include "workloads/build/reference_progress.hpp"

#include <utility>

namespace tpusim {
namespace {

thread_local ReferenceProgress* listening = nullptr;

}  // namespace

ReferenceProgress::ReferenceProgress(Listener listener)
    : listener_(std::move(listener)), outer_(std::exchange(listening, this)) {}

ReferenceProgress::~ReferenceProgress() { listening = outer_; }

void ReferenceProgress::begin(std::string_view layer) {
    if (listening != nullptr) listening->layer_ = layer;
    reach(0);
}

void ReferenceProgress::reach(double share) {
    if (listening != nullptr) listening->listener_(listening->layer_, share);
}

}  // namespace tpusim
