// Package e2e tests whole instances of Roster through HTTP.
//
// TestAPI runs one suite on each stack: embedded, Redis with MySQL, and a Redis
// Cluster with MySQL. The other tests break real servers, or put nginx in front.
// In all of them, each answer is held against the OpenAPI document, and each
// instance's debug log is searched for the passwords and tokens that were used.
package e2e
