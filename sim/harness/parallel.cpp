#include "sim/harness/parallel.hpp"

#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <future>
#include <list>
#include <new>

#include "isa/base/error.hpp"

namespace tpusim {
namespace {

struct ReplyHeader {
    std::uint64_t threw = 0;
    std::uint64_t size = 0;
};

/// These two give false once the other end has gone.
bool send_all(int socket, const void* data, std::size_t size) {
    for (const auto* next = static_cast<const char*>(data); size > 0;) {
        const ssize_t sent = ::send(socket, next, size, MSG_NOSIGNAL);
        if (sent < 0 && errno == EINTR) continue;
        if (sent <= 0) return false;
        next += sent;
        size -= sent;
    }
    return true;
}

bool receive_all(int socket, void* data, std::size_t size) {
    for (auto* next = static_cast<char*>(data); size > 0;) {
        const ssize_t received = ::recv(socket, next, size, 0);
        if (received < 0 && errno == EINTR) continue;
        if (received <= 0) return false;
        next += received;
        size -= received;
    }
    return true;
}

std::string reply_to(const Job& job, Count index) {
    ReplyHeader header{.threw = 1};
    std::string text;
    try {
        text = job(index);
        header.threw = 0;
    } catch (const std::bad_alloc&) {
        text = "out of memory";
    } catch (const std::exception& error) {
        text = error.what();
    } catch (...) {
        text = "an error of no known kind";
    }
    header.size = text.size();
    return text.insert(0, reinterpret_cast<const char*>(&header), sizeof header);
}

/// Never unwinds or runs exit handlers: the caller's open outputs are not the worker's to close.
[[noreturn]] void serve_jobs(int socket, const Job& job, pid_t parent) noexcept {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    // Ctrl-C reaches the whole process group, and what it means is for the parent to say.
    std::signal(SIGINT, SIG_IGN);
    for (const int fatal : {SIGTERM, SIGABRT, SIGSEGV}) std::signal(fatal, SIG_DFL);
    for (Count index = 0; ::getppid() == parent && receive_all(socket, &index, sizeof index);) {
        const std::string reply = reply_to(job, index);
        if (!send_all(socket, reply.data(), reply.size())) break;
    }
    ::_exit(0);
}

std::string cause_of_death(int status) {
    if (!WIFSIGNALED(status)) {
        return fmt::format("its worker exited with status {}", WEXITSTATUS(status));
    }
    const int signal = WTERMSIG(status);
    return fmt::format("its worker died of signal {} ({}){}", signal, ::strsignal(signal),
                       signal == SIGKILL ? "; memory may have run out" : "");
}

/// A process that is forked for its first job, and again after a job has killed it.
class Worker {
public:
    explicit Worker(const Job& job) : job_(job) {}
    Worker(const Worker&) = delete;
    Worker& operator=(const Worker&) = delete;
    ~Worker() { stop(); }

    [[nodiscard]] int socket() const { return socket_; }

    void start(Count index) {
        if (pid_ == 0) spawn();
        index_ = index;
        // If it has died meanwhile, finish() finds that out.
        send_all(socket_, &index, sizeof index);
    }

    JobResult finish() {
        if (ReplyHeader header; receive_all(socket_, &header, sizeof header)) {
            std::string text(header.size, '\0');
            if (receive_all(socket_, text.data(), text.size())) {
                return {index_,
                        header.threw != 0 ? JobResult::End::threw : JobResult::End::returned,
                        std::move(text)};
            }
        }
        return {index_, JobResult::End::died, cause_of_death(stop())};
    }

private:
    [[noreturn]] static void cannot_start(int error) {
        refuse("cannot start a worker: {}; ask for fewer with --jobs", std::strerror(error));
    }

    void spawn() {
        int ends[2];
        if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) cannot_start(errno);
        std::fflush(nullptr);
        const pid_t parent = ::getpid();
        const pid_t child = ::fork();
        const int error = errno;
        if (child == 0) {
            ::close(ends[0]);
            serve_jobs(ends[1], job_, parent);
        }
        ::close(ends[1]);
        if (child < 0) {
            ::close(ends[0]);
            cannot_start(error);
        }
        pid_ = child;
        socket_ = ends[0];
    }

    /// Gives the wait status.
    int stop() {
        int status = 0;
        if (pid_ == 0) return status;
        ::kill(pid_, SIGKILL);
        while (::waitpid(pid_, &status, 0) < 0 && errno == EINTR) continue;
        ::close(socket_);
        pid_ = 0;
        return status;
    }

    const Job& job_;
    pid_t pid_ = 0;
    int socket_ = -1;
    Count index_ = 0;
};

/// One entry for each worker, with `revents` set where it has replied or died.
std::vector<pollfd> wait_for_any(const std::list<Worker>& busy,
                                 const std::function<void()>& waiting) {
    constexpr int kPatienceMs = 500;
    std::vector<pollfd> sockets;
    sockets.reserve(busy.size());
    for (const Worker& worker : busy) sockets.push_back({worker.socket(), POLLIN, 0});
    for (int ready = 0; (ready = ::poll(sockets.data(), sockets.size(), kPatienceMs)) <= 0;) {
        if (ready < 0 && errno != EINTR) {
            refuse("cannot wait for the workers: {}", std::strerror(errno));
        }
        if (waiting) waiting();
    }
    return sockets;
}

}  // namespace

Count available_cores() {
    cpu_set_t cores;
    if (::sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
    return std::max<Count>(1, ::sysconf(_SC_NPROCESSORS_ONLN));
}

void share_among_threads(std::size_t count, Count threads,
                         const std::function<void(std::size_t)>& work) {
    std::atomic<std::size_t> next = 0;
    const auto take_turns = [&] {
        for (std::size_t index = next++; index < count; index = next++) work(index);
    };
    std::vector<std::future<void>> others;
    for (Count i = 1; i < std::min(threads, static_cast<Count>(count)); ++i) {
        // With both policies, a process that may start no more threads does the work itself.
        others.push_back(std::async(std::launch::async | std::launch::deferred, take_turns));
    }
    take_turns();
    for (std::future<void>& other : others) other.get();
}

void run_jobs(Count count, const Job& job, const std::function<void(JobResult)>& finished,
              Count workers, const std::function<void()>& waiting) {
    const Count wanted = std::min(count, workers > 0 ? workers : available_cores());
    std::list<Worker> busy;
    Count next = 0;
    while (next < wanted) busy.emplace_back(job).start(next++);
    while (!busy.empty()) {
        auto worker = busy.begin();
        for (const pollfd& socket : wait_for_any(busy, waiting)) {
            const auto current = worker++;
            if (socket.revents == 0) continue;
            finished(current->finish());
            if (next < count) {
                current->start(next++);
            } else {
                busy.erase(current);
            }
        }
    }
}

std::vector<JobResult> collect_jobs(Count count, const Job& job, Count workers) {
    std::vector<JobResult> results(count);
    const auto keep = [&](JobResult result) {
        JobResult& slot = results[result.index];
        slot = std::move(result);
    };
    run_jobs(count, job, keep, workers);
    return results;
}

}  // namespace tpusim
