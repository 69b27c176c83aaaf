-- Replaces an entry on a shelf, if it is still as it was read, and notes the change.
-- Input:  shelf, key, old?, new?, remembered
-- Output: 1, or 0 if the entry has changed

local shelf = key('shelf', input.shelf)
if redis.call('HGET', shelf, input.key) ~= (input.old or false) then return 0 end
if input.new then redis.call('HSET', shelf, input.key, input.new) else redis.call('HDEL', shelf, input.key) end
redis.call('XADD', key('shelved', input.shelf), 'MAXLEN', '~', input.remembered, '*', 'key', input.key)
return 1
