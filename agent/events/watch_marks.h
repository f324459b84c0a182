// Sets and clears the JVM's field watches and breakpoints, which several subscriptions may share.
// Only the poller calls.
#pragma once

#include <jvmti.h>

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "agent/control/switchboard.h"

namespace jvmtap::agent {

class WatchMarks {
 public:
  explicit WatchMarks(jvmtiEnv* jvmti) : jvmti_(jvmti) {}

  // Marks the member in each loaded class of that name. Returns why not, if not.
  std::string Add(JNIEnv* jni, const Subscription& watch);
  void Remove(JNIEnv* jni, const Subscription& watch);

 private:
  struct Mark {
    // A global reference, so that the ids stay valid.
    jclass type;
    jfieldID field;
    jmethodID method;
  };
  struct Marks {
    int users = 0;
    std::vector<Mark> items;
  };

  std::string Place(JNIEnv* jni, Kind kind, const Subscription& watch, Marks& marks);
  std::vector<Mark> MembersNamed(Kind kind, jclass type, const std::string& name) const;
  bool Set(Kind kind, const Mark& mark, bool on) const;

  jvmtiEnv* jvmti_;
  std::map<std::tuple<Kind, std::string, std::string>, Marks> marks_;
};

}  // namespace jvmtap::agent
