-- Takes or renews a lock, or with no `lease` gives it up.
-- Input:  name, token, lease?
-- Output: 1, or 0 if someone else has it

local lock = key('lock', input.name)
local holder = redis.call('GET', lock)
if holder and holder ~= input.token then return 0 end
if input.lease then redis.call('SET', lock, input.token, 'PX', input.lease) else redis.call('DEL', lock) end
return 1
