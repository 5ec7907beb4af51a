// `object = T()`, without the copy on the stack that an AVR has no RAM for.
#pragma once

#include <stddef.h>

namespace looprig {

struct InPlace {
  void* address;
};

}  // namespace looprig

// An AVR has no <new>.
inline void* operator new(size_t, looprig::InPlace place) { return place.address; }

namespace looprig {

template <class T>
void renew(T& object) {
  new (InPlace{&object}) T();
}

}  // namespace looprig
