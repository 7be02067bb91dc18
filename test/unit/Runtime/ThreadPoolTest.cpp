#include "Runtime/ThreadPool.h"

#include <gtest/gtest.h>

#include <pthread.h>
#include <random>
#include <sys/resource.h>
#include <thread>

using namespace qopt::runtime;
using namespace std::chrono_literals;

namespace {

template <typename Body>
void runOn(ThreadPool &pool, int64_t tasks, const Body &body) {
  pool.run(
      [](const void *context, int64_t begin, int64_t end) {
        (*static_cast<const Body *>(context))(begin, end);
      },
      &body, tasks);
}

/// The counts are not atomic, so ThreadSanitizer checks the pool's ordering.
bool coversOnce(ThreadPool &pool, int64_t tasks) {
  std::vector<int> visits(tasks);
  runOn(pool, tasks, [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task)
      ++visits[task];
    // Brings the workers in even when they have no CPU of their own.
    if (tasks % 8 == 7)
      std::this_thread::yield();
  });
  return visits == std::vector<int>(tasks, 1);
}

TEST(ThreadPool, CoversEachTaskOnce) {
  for (int threads = 1; threads <= 8; ++threads) {
    ThreadPool pool(threads);
    ASSERT_EQ(pool.size(), threads);
    std::mt19937 random(threads);
    for (int call = 0; call < 2000; ++call)
      ASSERT_TRUE(coversOnce(pool, random() % (call % 4 ? 12 : 500)))
          << "threads and seed " << threads << ", call " << call;
  }
}

TEST(ThreadPool, CoversMoreTasksThanFit32Bits) {
  ThreadPool pool(3);
  uint64_t tasks = (uint64_t{1} << 33) + 5;
  // Both sums telescope only if the ranges tile the loop.
  std::atomic<uint64_t> count = 0, squares = 0;
  runOn(pool, tasks, [&](uint64_t begin, uint64_t end) {
    count += end - begin;
    squares += end * end - begin * begin;
  });
  EXPECT_EQ(count, tasks);
  EXPECT_EQ(squares, tasks * tasks);
}

TEST(ThreadPool, CallsTheJobDirectlyWhenNothingCanBeShared) {
  for (auto [threads, tasks] : {std::pair(0, 9), {1, 9}, {4, 1}}) {
    ThreadPool pool(threads);
    std::vector<std::thread::id> callers;
    runOn(pool, tasks, [&](int64_t, int64_t) {
      callers.push_back(std::this_thread::get_id());
    });
    EXPECT_EQ(callers, std::vector{std::this_thread::get_id()});
  }
}

TEST(ThreadPool, WakesSleepersAndKeepsTheirSlices) {
  constexpr int threads = 4;
  ThreadPool pool(threads);
  std::thread::id caller = std::this_thread::get_id();
  std::vector<std::vector<std::thread::id>> owners;
  for (int call = 0; call < 5; ++call) {
    std::this_thread::sleep_for(2ms);
    owners.emplace_back(threads);
    std::atomic<int> arrived = 0;
    runOn(pool, threads, [&](int64_t task, int64_t) {
      // Nobody is free to steal while all wait here for the others.
      for (++arrived; arrived < threads;)
        std::this_thread::yield();
      // Lets the caller fall asleep too.
      if (task != 0)
        std::this_thread::sleep_for(2ms);
      owners.back()[task] = std::this_thread::get_id();
    });
    EXPECT_EQ(owners.back(), owners.front());
    EXPECT_EQ(owners.back().front(), caller);
  }
}

TEST(ThreadPool, StealsFromAThreadThatIsHeldUp) {
  ThreadPool pool(2);
  std::atomic<int64_t> finished = 0;
  int64_t heldUp = 0;
  runOn(pool, 64, [&](int64_t begin, int64_t end) {
    if (begin == 0) {
      heldUp = end;
      while (finished != 64 - end)
        std::this_thread::yield();
    }
    finished += end - begin;
  });
  EXPECT_EQ(finished, 64);
  EXPECT_LT(heldUp, 32);
}

TEST(ThreadPool, GoesOnWhenThreadsCannotStart) {
  // No room for a stack, and one larger than any that earlier threads left.
  pthread_attr_t usual, large;
  ASSERT_EQ(pthread_getattr_default_np(&usual), 0);
  pthread_attr_init(&large);
  pthread_attr_setstacksize(&large, size_t{1} << 28);
  ASSERT_EQ(pthread_setattr_default_np(&large), 0);
  rlimit room{};
  ASSERT_EQ(getrlimit(RLIMIT_AS, &room), 0);
  rlimit none{0, room.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_AS, &none), 0);
  ThreadPool pool(4);
  setrlimit(RLIMIT_AS, &room);
  pthread_setattr_default_np(&usual);
  pthread_attr_destroy(&usual);
  pthread_attr_destroy(&large);
  EXPECT_EQ(pool.size(), 1);
  EXPECT_TRUE(coversOnce(pool, 10));
}

} // namespace
