//! Watches a process that writes OBS records and resumes it past hangs and deaths.
