#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace tpusim {

/// While this lives, it hears how far its thread's compiles are with their reference values.
class ReferenceProgress {
public:
    /// The layer being worked out, and the share of its present product that is done.
    using Listener = std::function<void(std::string_view layer, double share)>;

    explicit ReferenceProgress(Listener listener);
    ReferenceProgress(const ReferenceProgress&) = delete;
    ReferenceProgress& operator=(const ReferenceProgress&) = delete;
    ~ReferenceProgress();

    static void begin(std::string_view layer);
    static void reach(double share);

private:
    Listener listener_;
    std::string layer_;
    ReferenceProgress* outer_;
};

}  // namespace tpusim
