-- Extends the leases of flights that are still under way.
-- Input:  now, lease, flights: a list of {handler, host, token}
-- Output: for each, 1 if it still has its lease, or else 0

local kept = {}
for index, flight in ipairs(input.flights) do
  local lease = key('flight', flight.handler .. ':' .. flight.host)
  kept[index] = redis.call('GET', lease) == flight.token and 1 or 0
  if kept[index] == 1 then
    redis.call('PEXPIRE', lease, input.lease)
    redis.call('ZADD', key('due', flight.handler), input.now + input.lease, flight.host)
  end
end
return kept
