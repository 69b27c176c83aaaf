-- Hands out the hosts whose time has come, and puts each off by `grace` in case this wake-up is lost too.
-- Input:  now, grace, handler, most
-- Output: host names

if redis.call('HEXISTS', control, 'paused') == 1 then return {} end

local due = key('due', input.handler)
local hosts = redis.call('ZRANGEBYSCORE', due, '-inf', input.now, 'LIMIT', 0, input.most)
for _, host in ipairs(hosts) do redis.call('ZADD', due, input.now + input.grace, host) end
return hosts
