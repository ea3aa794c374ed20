#include "daemon/watch/threads.hpp"

#include <memory>
#include <pthread.h>

namespace cudiag {
namespace {

constexpr std::size_t stackBytes = 8 << 20;

struct Job {
    Threads* owner;
    std::function<void()> work;
};

} // namespace

Status Threads::start(std::function<void()> work) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stackBytes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    count(+1);
    auto* job = new Job{this, std::move(work)};
    pthread_t thread{};
    const int failure = pthread_create(&thread, &attributes, enter, job);
    pthread_attr_destroy(&attributes);
    if (failure == 0)
        return Done{};
    delete job;
    count(-1);
    return systemError(failure, "cannot start a thread");
}

void* Threads::enter(void* argument) {
    std::unique_ptr<Job> job(static_cast<Job*>(argument));
    Threads* const owner = job->owner;
    job->work();
    job.reset();
    owner->count(-1);
    return nullptr;
}

void Threads::count(int step) {
    const std::lock_guard lock(mutex_);
    running_ += step;
    ended_.notify_all();
}

bool Threads::waitForAll(std::chrono::milliseconds patience) {
    std::unique_lock lock(mutex_);
    return ended_.wait_for(lock, patience, [this] { return running_ == 0; });
}

} // namespace cudiag
