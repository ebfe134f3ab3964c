// Package faults holds only tests. They run two Roster processes on real Redis
// and MySQL servers, break each of them while clients work, and check what the
// clients were told. See docs/fault-suite.md.
package faults
