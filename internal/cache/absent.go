package cache

// Against penetration: remember for a short time that a key does not exist. This
// stops repeated reads of one key. Reads of ever new keys are left to bloom.go.

const absentBody = "absent"

// absentEntry lives for AbsentTTL at most. With a TTL of zero it is not stored.
func (c *Cache[V]) absentEntry() entry {
	ttl := c.config.AbsentTTL
	if c.config.MaxJitter > 0 {
		ttl = between(ttl/2, ttl)
	}
	return entry{body: absentBody, ttl: ttl}
}
