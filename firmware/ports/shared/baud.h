// `looprig flash` sets the rate from the rig file.
#pragma once

#ifndef LOOPRIG_BAUD
#define LOOPRIG_BAUD 1000000
#endif
