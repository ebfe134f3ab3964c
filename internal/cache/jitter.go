package cache

import (
	"math/rand/v2"
	"time"
)

// Against avalanche: a random addition to each TTL, so that entries which were
// filled together do not expire together.
func (c *Cache[V]) jitter() time.Duration {
	return between(c.config.MinJitter, c.config.MaxJitter)
}

func between(least, most time.Duration) time.Duration {
	if most <= least {
		return least
	}
	return least + rand.N(most-least)
}
