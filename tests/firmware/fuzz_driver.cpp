// Stands in for libFuzzer where there is only g++: fuzz SEED MUTANTS FILE...
// It runs each file as it is, and then that many seeded mutants of it.
#include <stdint.h>

#include <fstream>
#include <iostream>
#include <iterator>
#include <random>
#include <string>
#include <vector>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

namespace {

using Bytes = std::vector<uint8_t>;

Bytes mutant_of(Bytes bytes, std::mt19937& random) {
  for (int changes = 1 + random() % 6; changes > 0 && !bytes.empty(); --changes) {
    const auto place = bytes.begin() + random() % bytes.size();
    const uint8_t any = static_cast<uint8_t>(random());
    switch (random() % 8) {
      case 0: bytes.erase(place); break;
      case 1: bytes.insert(place, any); break;
      case 2: *place = 0; break;
      case 3: *place = 0xFF; break;
      case 4: *place = any; break;
      default: *place ^= static_cast<uint8_t>(1 << any % 8);
    }
  }
  return bytes;
}

}  // namespace

int main(int count, char** words) {
  std::mt19937 random(std::stoul(words[1]));
  long runs = 0;
  for (int word = 3; word < count; ++word) {
    std::ifstream file(words[word], std::ios::binary);
    const Bytes original((std::istreambuf_iterator<char>(file)), std::istreambuf_iterator<char>());
    for (long mutant = std::stol(words[2]); mutant >= 0; --mutant, ++runs) {
      const Bytes input = mutant ? mutant_of(original, random) : original;
      LLVMFuzzerTestOneInput(input.data(), input.size());
    }
  }
  std::cout << runs << "\n";
}
