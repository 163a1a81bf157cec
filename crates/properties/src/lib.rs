//! Property tests for levelset's traits, to run on any implementation.
