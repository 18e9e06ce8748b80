#include "hw/chips/exchange_values.hpp"

#include <algorithm>

#include "isa/base/error.hpp"
#include "isa/base/text.hpp"
#include "isa/program/exchange_plan.hpp"

namespace tpusim {
namespace {

/// Calls `visit` with the address in memory, the offset and the length of each contiguous part.
template <typename Visit>
void for_each_viewed_run(const Exchange& exchange, Count address, Count size, const Visit& visit) {
    const ExchangeView* view = view_at(exchange, address);
    if (view == nullptr) return visit(address, 0, size);
    const Count first = address - view->address;
    const Count end = std::min(first + size, view->size.count());
    for (Count at = first; at < end;) {
        Count run = at / view->run.count();
        const Count within = at % view->run.count();
        Count place = view->of + within;
        for (auto dimension = view->dimensions.rbegin(); dimension != view->dimensions.rend();
             ++dimension) {
            place += run % dimension->size * dimension->stride;
            run /= dimension->size;
        }
        const Count length = std::min(view->run.count() - within, end - at);
        visit(place, at - first, length);
        at += length;
    }
}

}  // namespace

ExchangeValues::Data ExchangeValues::read(const Source& source, Bytes size) const {
    Data data(size.count());
    for_each_viewed_run(
        exchange_, source.address, size.count(), [&](Count address, Count offset, Count length) {
            memories_[source.chip]->read(address, std::span(data).subspan(offset, length));
        });
    return data;
}

ExchangeValues::Data ExchangeValues::sum(const std::vector<Source>& sources, Bytes size) const {
    // Values take the host's own memory and time.
    constexpr Bytes kMostRead{Count{1} << 30};
    if (size * std::ssize(sources) > kMostRead) {
        refuse("an instruction reads over {}, the limit for a program with data; use --timing-only",
               binary_size(kMostRead));
    }
    Data data = read(sources.front(), size);
    if (sources.size() == 1) return data;
    const NumberFormat format = exchange_.format;
    const Count elements = size.count() / element_bytes(format).count();
    std::vector<double> sums(elements);
    std::vector<double> part(elements);
    decode_doubles(format, data.data(), sums.data(), elements);
    for (const Source& source : std::span(sources).subspan(1)) {
        decode_doubles(format, read(source, size).data(), part.data(), elements);
        for (Count i = 0; i < elements; ++i) sums[i] += part[i];
    }
    encode_doubles(format, sums.data(), data.data(), elements);
    return data;
}

void ExchangeValues::write(Count chip, Count address, const Data& data) const {
    for_each_viewed_run(exchange_, address, std::ssize(data),
                        [&](Count place, Count offset, Count length) {
                            memories_[chip]->write(place, std::span(data).subspan(offset, length));
                        });
}

}  // namespace tpusim
