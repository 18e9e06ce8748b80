#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "isa/base/count.hpp"

namespace tpusim {

/// Later than any run, with room to add to it.
constexpr Cycles kNever{Count{1} << 61};

/// A first-in, first-out queue that stops allocating once it has grown to its working size.
template <typename Item>
class Ring {
public:
    [[nodiscard]] bool empty() const { return head_ == tail_; }
    [[nodiscard]] Count size() const { return static_cast<Count>(tail_ - head_); }
    Item& operator[](Count index) { return items_[(head_ + index) & mask_]; }
    const Item& operator[](Count index) const { return items_[(head_ + index) & mask_]; }
    Item& front() { return (*this)[0]; }
    [[nodiscard]] const Item& front() const { return (*this)[0]; }

    void push(const Item& item) { extend() = item; }
    /// The new item holds whatever its place last did.
    Item& extend() {
        if (tail_ - head_ > mask_) grow();
        return items_[tail_++ & mask_];
    }
    Item pop() { return items_[head_++ & mask_]; }
    void drop() { ++head_; }

private:
    static constexpr std::size_t kFirstSize = 4;

    [[gnu::noinline]] void grow() {
        std::vector<Item> larger(2 * items_.size());
        for (Count i = 0; i < size(); ++i) larger[i] = (*this)[i];
        tail_ -= head_;
        head_ = 0;
        mask_ = larger.size() - 1;
        items_.swap(larger);
    }

    std::vector<Item> items_ = std::vector<Item>(kFirstSize);
    std::size_t mask_ = kFirstSize - 1;
    std::size_t head_ = 0;
    std::size_t tail_ = 0;
};

/// A queue whose items may be taken, in order, from the cycle that each was given.
template <typename Item>
class TimedQueue {
public:
    [[nodiscard]] bool empty() const { return slots_.empty(); }
    [[nodiscard]] Count size() const { return slots_.size(); }
    [[nodiscard]] Cycles ready_at() const { return empty() ? kNever : slots_.front().ready; }
    /// As ready_at(), with no branch: for an empty queue it is some earlier item's cycle.
    [[nodiscard]] Cycles stale_ready_at() const { return slots_.front().ready; }
    [[nodiscard]] const Item& front() const { return slots_.front().item; }

    void push(const Item& item, Cycles ready) { slots_.push({ready, item}); }
    Item pop() { return slots_.pop().item; }

private:
    struct Slot {
        Cycles ready;
        Item item;
    };
    Ring<Slot> slots_;
};

using Handle = std::uint32_t;
constexpr Handle kNoHandle = ~Handle{0};

/// Records named by small handles, so that flits and events stay small. Adding one may move the
/// others.
template <typename Record>
class Pool {
public:
    // Inlined, so that the record is built in its place: a copy of fields that were just written
    // one by one stalls the processor.
    [[gnu::always_inline]] Handle add(Record record) {
        if (spare_ == 0) grow();
        const Handle handle = free_[--spare_];
        records_[handle] = std::move(record);
        return handle;
    }
    Record& operator[](Handle handle) { return records_[handle]; }
    const Record& operator[](Handle handle) const { return records_[handle]; }
    void release(Handle handle) { free_[spare_++] = handle; }
    Record take(Handle handle) {
        release(handle);
        return records_[handle];
    }

private:
    [[gnu::noinline]] void grow() {
        free_.push_back(kNoHandle);
        free_[spare_++] = static_cast<Handle>(records_.size());
        records_.emplace_back();
    }

    std::vector<Record> records_;
    /// Its first `spare_` handles are free, and it has room for all.
    std::vector<Handle> free_;
    std::size_t spare_ = 0;
};

}  // namespace tpusim
