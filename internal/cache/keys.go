package cache

// The three keys of one entry share a hash tag, so that a script may use them
// together. Different entries spread over a Cluster.

func (c *Cache[V]) entryKey(key string) string { return "cache:{" + c.source.Name + ":" + key + "}" }
func (c *Cache[V]) leaseKey(key string) string { return c.entryKey(key) + ":lease" }
func (c *Cache[V]) lockKey(key string) string  { return c.entryKey(key) + ":lock" }

func filterKey(name string) string { return "cache:filter:" + name }
