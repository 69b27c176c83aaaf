-- Adds what one process has seen since it last did so.
-- Input:  signs: by subject, {time, fault?}; tallies: by minute, counts by name; talliesFor; events: ids; eventsKept

local signs = prefix .. 'signs'
for subject, sign in pairs(input.signs) do
  local known = redis.call('HGET', signs, subject)
  if not known or cjson.decode(known).time <= sign.time then redis.call('HSET', signs, subject, cjson.encode(sign)) end
end

for minute, counts in pairs(input.tallies) do
  for name, count in pairs(counts) do redis.call('HINCRBY', key('activity', minute), name, whole(count)) end
  redis.call('PEXPIRE', key('activity', minute), whole(input.talliesFor))
end

-- Ids sort by time, so they need no score.
local latest, members = prefix .. 'latest', {}
for index, id in ipairs(input.events) do members[2 * index - 1], members[2 * index] = '0', id end
if #members > 0 then
  redis.call('ZADD', latest, unpack(members))
  redis.call('ZREMRANGEBYRANK', latest, 0, -input.eventsKept - 1)
end
