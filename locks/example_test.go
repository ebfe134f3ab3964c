package locks_test

import (
	"context"
	"fmt"
	"log"
	"sync"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"roster/locks"
)

// Three people want one name at the same moment. Each looks, and then writes;
// the lock keeps the others from coming between the two.
func Example() {
	ctx := context.Background()
	_, client, stop := startRedis()
	defer stop()
	locker := locks.New(client, "lock:", 5*time.Second)

	signUp := func(username string) {
		lock, err := locker.TryLock4Reg(ctx, username)
		must(err)
		defer func() { must(locker.Unlock4Reg(ctx, lock)) }()

		if client.Exists(ctx, "account:"+username).Val() == 1 {
			fmt.Println(username, "is taken")
			return
		}
		must(client.Set(ctx, "account:"+username, "...", 0).Err())
		fmt.Println(username, "is registered")
	}

	var people sync.WaitGroup
	for range 3 {
		people.Go(func() { signUp("alice") })
	}
	people.Wait()

	// Output:
	// alice is registered
	// alice is taken
	// alice is taken
}

// An instance crashes while it holds a lock. Once the lock is older than the
// timeout, the next caller takes it over.
func ExampleLocker_TryLock4Reg_takeover() {
	ctx := context.Background()
	server, client, stop := startRedis()
	defer stop()
	crashed := locks.New(client, "lock:", 5*time.Second)
	survivor := locks.New(client, "lock:", 5*time.Second)

	abandoned, err := crashed.TryLock4Reg(ctx, "alice")
	must(err)
	fmt.Println("first caller took over:", abandoned.TookOver)

	server.SetTime(time.Now().Add(6 * time.Second)) // Only Redis's clock counts.

	lock, err := survivor.TryLock4Reg(ctx, "alice")
	must(err)
	fmt.Println("second caller took over:", lock.TookOver)
	must(survivor.Unlock4Reg(ctx, lock))

	// Output:
	// first caller took over: false
	// second caller took over: true
}

// A holder is paused for longer than the timeout, and wakes believing that the
// lock is still its own. The write checks the fence, and knows better.
func ExampleLock_Fence() {
	ctx := context.Background()
	server, client, stop := startRedis()
	defer stop()
	paused := locks.New(client, "lock:", 5*time.Second)
	healthy := locks.New(client, "lock:", 5*time.Second)

	fencedSet := redis.NewScript(`
		if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 'refused' end
		redis.call('SET', KEYS[2], ARGV[2])
		return 'written'`)
	write := func(lock *locks.Lock, owner string) {
		key, value := lock.Fence()
		outcome, err := fencedSet.Run(ctx, client, []string{key, "account:alice"}, value, owner).Text()
		must(err)
		fmt.Printf("%s: %s\n", owner, outcome)
	}

	stale, err := paused.TryLock4Reg(ctx, "alice")
	must(err)
	server.SetTime(time.Now().Add(6 * time.Second))
	current, err := healthy.TryLock4Reg(ctx, "alice")
	must(err)

	write(current, "the successor")
	write(stale, "the paused holder")
	fmt.Println("alice belongs to", client.Get(ctx, "account:alice").Val())

	// Output:
	// the successor: written
	// the paused holder: refused
	// alice belongs to the successor
}

// startRedis starts an in-process Redis, whose clock the examples can set.
func startRedis() (server *miniredis.Miniredis, client *redis.Client, stop func()) {
	server, err := miniredis.Run()
	must(err)
	client = redis.NewClient(&redis.Options{Addr: server.Addr()})
	return server, client, func() {
		must(client.Close())
		server.Close()
	}
}

func must(err error) {
	if err != nil {
		log.Panic(err)
	}
}
