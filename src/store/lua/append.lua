-- Stores each request's claims, all of them or none. If a limit refuses only some, it stores those that are safe to repeat.
-- Input:  now, grace, crowded, retention, senderIdsFor, leaders: by handler, those that it waits for,
--         namelessFilings: after so many filings by instance id, the rest of that work is left to later calls,
--         requests: a list of {items, backlog?, eventsPerName?, repeatsPerName?}, with the limits that apply to each.
--         An item is {text: the number of the claim's JSON in `texts`, name?, waitingRoom?, senderKey?, auditLine?};
--         or {instanceId, name, waitingRoom, askedFor, isGuess}, which gives that id the name that a look-up found;
--         or {spreads}, which goes on with what earlier calls have left
-- Output: for each request, its refusal ('backlog' or 'names') or {filings, wakes, 1 if something is left to later calls};
--         a filing is {id, its first few hosts, 1 if it is a duplicate}, or its refusal ('full', 'repeats', 'unresolved'
--         or 'withheld').
--         The echo of one of sexton's own removals is not stored, and has no hosts.

local spreading, unspread, emptying = prefix .. 'spreading', prefix .. 'unspread', prefix .. 'emptying'
local spreadingIds = prefix .. 'spreading-ids'
local filingsLeft = input.namelessFilings
local isUnfinished = false

-- Only a store that an earlier release wrote has hosts that the index of addresses lacks.
if isNewStore then redis.call('HSET', control, 'addressesIndexed', 1) end

local function addClaim(host, claim, json, statuses)
  if SHOWS_A_MACHINE[claim.type] then indexAddresses(host, claim.addresses)
  elseif isDeath(claim) then indexPastAddresses(host, claim.addresses) end
  updateFleet(host, claim)
  addEvent(host, claim.id, json, statuses)
end

-- To bring back this many fields takes as long as one filing.
local FIELDS_A_FILING = 16

-- A straggler is read in the light of the lives around it, so they come back from the archive.
local function recall(host, claim)
  local archive, archivedIds = key('archive', host), key('archived-ids', host)
  if redis.call('EXISTS', archive) == 0 then return end

  local from = claim.restores and 0 or claim.time
  local idReach = claim.instanceId and redis.call('ZSCORE', archivedIds, claim.instanceId)
  if idReach then
    -- A dated birth means the same with or without the id's earlier life, if that ended in a death.
    local wasReplaced = redis.call('ZREM', key('replaced-ids', host), claim.instanceId) == 1
    local startsAfresh = claim.dated and claim.type == 'instance.created' and not claim.nameless and not wasReplaced
    if not startsAfresh then from = math.min(from, tonumber(idReach)) end
    redis.call('ZREM', archivedIds, claim.instanceId)
  end

  for _, chunk in ipairs(redis.call('ZRANGEBYSCORE', archive, from, '+inf')) do
    for field, value in pairs(cjson.decode(chunk)) do
      filingsLeft = filingsLeft - 1 / FIELDS_A_FILING
      local isRestored = redis.call('HSETNX', key('host', host), field, value) == 1
      if isRestored and string.sub(field, 1, 2) == 'e:' then redis.call('HINCRBY', key('host', host), 'n', 1) end
    end
  end
  redis.call('ZREMRANGEBYSCORE', archive, from, '+inf')
  redis.call('ZREMRANGEBYSCORE', archivedIds, from, '+inf')
end

-- Equal sightings have one id. A repeat only moves the times of the first.
local function fileSighting(host, claim, json)
  local record = key('host', host)
  local times = split(redis.call('HGET', record, 't:' .. claim.id))
  local first = math.min(tonumber(times[1]) or claim.time, claim.time)
  local last = math.max(tonumber(times[2]) or 0, claim.time)
  local active = math.max(tonumber(times[3]) or 0, claim.activeAt or 0)
  if #times == 0 then
    recall(host, claim)
    if redis.call('HEXISTS', record, 'e:' .. claim.id) == 0 then addClaim(host, claim, json, {}) end
  else
    redis.call('HINCRBY', record, 'v', 1)
    redis.call('HINCRBY', record, 'revision', 1)
  end
  redis.call('HSET', record, 't:' .. claim.id, whole(first) .. ' ' .. whole(last) .. ' ' .. whole(active))
end

-- A handler that must wait for another is woken by that one, when it ends.
local function isWaiting(handler, claim)
  for _, leader in ipairs(input.leaders[handler] or {}) do
    for _, owing in ipairs(claim.handlers) do
      if owing == leader then return true end
    end
  end
  return false
end

local function file(host, claim, json, wakes)
  if claim.type == 'node.seen' then return fileSighting(host, claim, json) end
  recall(host, claim)
  -- Only a claim with no name can come to a host twice.
  if claim.nameless and redis.call('HEXISTS', key('host', host), 'e:' .. claim.id) == 1 then return end
  local statuses = {}
  for _, handler in ipairs(claim.handlers) do
    statuses[handler] = 'pending'
    owe(handler, host, not isWaiting(handler, claim) and wakes)
  end
  addClaim(host, claim, json, statuses)
end

-- The first few of them.
local function namesOf(instanceId)
  local announced = redis.call('SRANDMEMBER', key('announced', instanceId), FEW_HOSTS)
  if #announced > 0 then return announced end
  local sighted = redis.call('SRANDMEMBER', key('sighted', instanceId), 2)
  return #sighted == 1 and sighted or {}
end

-- The events of one id share a list of its names. It only grows at its end, so a length stands for the names of a moment.
local function shareNames(instanceId)
  local names = key('names', instanceId)
  if redis.call('SADD', spreadingIds, instanceId) == 1 then
    local all = redis.call('SMEMBERS', key('announced', instanceId))
    for first = 1, #all, 1000 do redis.call('RPUSH', names, unpack(all, first, math.min(first + 999, #all))) end
  end
  return redis.call('LLEN', names)
end

local function releaseNames(instanceId)
  if redis.call('EXISTS', key('spreaders', instanceId)) == 1 then return end
  redis.call('SREM', spreadingIds, instanceId)
  redis.call('DEL', key('names', instanceId))
end

-- Keeps an event pending until it has reached all its names. No host has such a name.
local OTHER_NAMES = '?'

local function startSpreading(claim, json)
  isUnfinished = true
  if redis.call('HSETNX', spreading, claim.id, json) == 0 then return end
  local count = shareNames(claim.instanceId)
  redis.call('RPUSH', key('spreaders', claim.instanceId), claim.id)
  redis.call('HSET', unspread, claim.id, count)
  redis.call('HINCRBY', control, 'unspread', count)
  list(key('status', 'pending'), claim.id, OTHER_NAMES)
end

local function endSpreading(claim)
  redis.call('HDEL', spreading, claim.id)
  redis.call('HDEL', unspread, claim.id)
  releaseNames(claim.instanceId)
  unlist(key('status', 'pending'), claim.id, OTHER_NAMES)
end

-- One that comes out of a waiting room may be older than the one that is there.
local function noteLatestNameless(claim, json)
  local latest = key('nameless', claim.instanceId)
  local known = redis.call('GET', latest)
  if known and cjson.decode(known).arrived > claim.arrived then return end
  redis.call('SET', latest, json, 'PX', whole(input.senderIdsFor))
end

-- By instance id. Each further name might have an archive to bring back, so past the budget one name takes them all.
local overflowNames = {}

-- A reused id may have thousands of names. Those that it does not get to are owed from here on, and left to later calls.
local function fileNameless(hosts, claim, json, wakes)
  local count = 0
  while filingsLeft > 0 and count < #hosts do
    count, filingsLeft = count + 1, filingsLeft - 1
    file(hosts[count], claim, json, wakes)
  end
  if count == 0 then
    if #hosts > 1 and not overflowNames[claim.instanceId] then overflowNames[claim.instanceId] = hosts[1] end
    file(overflowNames[claim.instanceId] or hosts[1], claim, json, wakes)
    count = 1
  end
  noteLatestNameless(claim, json)
  if #hosts > 1 and redis.call('SCARD', key('announced', claim.instanceId)) > count then startSpreading(claim, json) end
end

-- An id's events take turns, one name each. A name then gets them all together, and is not read again for each trickle.
local function spread(instanceId, wakes)
  local turns = key('spreaders', instanceId)
  local id = redis.call('LPOP', turns)
  local json = redis.call('HGET', spreading, id)
  local claim = cjson.decode(json)
  local place = redis.call('HINCRBY', unspread, id, -1)
  local host = redis.call('LINDEX', key('names', instanceId), place)
  if redis.call('SISMEMBER', key('announced', instanceId), host) == 1 then file(host, claim, json, wakes) end
  filingsLeft = filingsLeft - 1
  redis.call('HINCRBY', control, 'unspread', -1)
  if place == 0 then endSpreading(claim) else redis.call('RPUSH', turns, id) end
end

-- Azure gives a new VM its predecessor's id, so the names that an id has had need not be this machine's.
local function needsOwnName(claim)
  return claim.type == 'instance.created' and claim.label ~= nil
end

-- An id-only event that went to the id's earlier host may have overtaken this announcement.
local function fileOvertaker(host, claim, wakes)
  local json = redis.call('GET', key('nameless', claim.instanceId))
  local overtaker = json and cjson.decode(json)
  if overtaker and claim.time <= overtaker.time then file(host, overtaker, json, wakes) end
end

local function fileUnderOwnName(naming, hosts, claim, json, wakes)
  if naming.isGuess and (#hosts > 1 or hosts[1] ~= naming.name) then
    -- Without its label, the ledger takes it for old news or holds it, as it does any creation that has only an id.
    local bare = string.gsub(json, ',"label":"[^"]*"', '')
    return fileNameless(hosts, cjson.decode(bare), bare, wakes)
  end
  file(naming.name, claim, json, wakes)
  fileOvertaker(naming.name, claim, wakes)
end

local function eventsAt(host)
  return tonumber(redis.call('HGET', key('host', host), 'n')) or 0
end

local function leaveWaitingRoom(room, id)
  local record = key('host', room)
  setStatuses(room, id, { ['*'] = 'done', lookup = 'done' })
  redis.call('HDEL', record, 'e:' .. id, 'r:' .. id .. ':lookup')
  redis.call('HINCRBY', record, 'v', 1)
  redis.call('HINCRBY', record, 'revision', 1)
  if redis.call('HINCRBY', record, 'n', -1) == 0 then redis.call('DEL', record) end
  unfile(id, room)
end

local function emptyLater(naming)
  redis.call('RPUSH', emptying, cjson.encode(naming))
  isUnfinished = true
end

-- A lone event costs no more than the one that names it, so it is never left to a later call.
local function emptyWaitingRoom(naming, hosts, wakes)
  local record = key('host', naming.waitingRoom)
  local isAlone = eventsAt(naming.waitingRoom) <= 1
  if filingsLeft <= 0 and not isAlone then return emptyLater(naming) end

  local isFirstName = not naming.askedFor and #hosts == 1 and hosts[1] == naming.name
  for _, field in ipairs(redis.call('HKEYS', record)) do
    local id = string.match(field, '^o:(.*)')
    local json = id and redis.call('HGET', record, 'e:' .. id)
    local claim = json and cjson.decode(json)
    if claim and (not needsOwnName(claim) or naming.askedFor == id or isFirstName) then
      if filingsLeft <= 0 and not isAlone then return emptyLater(naming) end
      leaveWaitingRoom(naming.waitingRoom, id)
      if needsOwnName(claim) then
        filingsLeft = filingsLeft - 1
        fileUnderOwnName(naming, hosts, claim, json, wakes)
      else
        fileNameless(hosts, claim, json, wakes)
      end
    end
  end
  -- The creations that stay have taken time too.
  filingsLeft = filingsLeft - eventsAt(naming.waitingRoom)
end

local NOTHING = { '', {}, 0 }

-- Ids are picked at random, so that one with few names need not wait for a flood.
local function goOn(wakes)
  local waiting = redis.call('LPOP', emptying)
  if waiting then
    local naming = cjson.decode(waiting)
    local hosts = namesOf(naming.instanceId)
    if #hosts > 0 then emptyWaitingRoom(naming, hosts, wakes) end
  end
  while filingsLeft > 0 do
    local instanceId = redis.call('SRANDMEMBER', spreadingIds)
    if not instanceId then break end
    spread(instanceId, wakes)
  end
  isUnfinished = redis.call('EXISTS', spreading, emptying) > 0
  return NOTHING
end

-- The names that the machine may have had, or have next. A rename keeps an address, so of an id's many names only the
-- latest at this claim's addresses count.
local function otherNamesOf(host, claim)
  local announced, names = key('announced', claim.instanceId), {}
  local some = redis.call('SRANDMEMBER', announced, FEW_HOSTS + 1)
  if #some > FEW_HOSTS then
    for _, address in ipairs(claim.addresses) do
      for _, name in ipairs(split(redis.call('HGET', prefix .. 'addresses', address))) do
        if not names[name] then names[name] = redis.call('SISMEMBER', announced, name) == 1 end
      end
    end
  else
    for _, name in ipairs(some) do names[name] = true end
  end

  local others = {}
  for name, hasId in pairs(names) do
    if hasId and name ~= host then others[#others + 1] = name end
  end
  table.sort(others)
  return others
end

local function withOtherNames(claim, json, others)
  if #others == 0 then return json end
  local bare = claim.otherNames and string.gsub(json, ',"otherNames":%b[]}$', '}') or json
  return string.sub(bare, 1, -2) .. ',"otherNames":' .. cjson.encode(others) .. '}'
end

-- The creations that are stored already learn of their id's new name, as either name may be the later one.
local function tellOtherNames(newName, instanceId, others)
  for _, host in ipairs(others) do
    local record = key('host', host)
    local fields = redis.call('HGETALL', record)
    for index = 1, #fields, 2 do
      local field, json = fields[index], fields[index + 1]
      local claim = string.sub(field, 1, 2) == 'e:' and string.find(json, '"instance.created"', 1, true) and cjson.decode(json)
      if claim and claim.type == 'instance.created' and claim.instanceId == instanceId then
        local names = split(with(table.concat(claim.otherNames or {}, ' '), newName))
        redis.call('HSET', record, field, withOtherNames(claim, json, names))
        redis.call('HINCRBY', record, 'v', 1)
        redis.call('HINCRBY', record, 'revision', 1)
      end
    end
  end
end

local function learnName(item, claim, others, wakes)
  local isSighting = claim.type == 'node.seen'
  if redis.call('SADD', key(isSighting and 'sighted' or 'announced', claim.instanceId), item.name) == 0 then return end
  if not isSighting then tellOtherNames(item.name, claim.instanceId, others) end
  local names = key('names', claim.instanceId)
  if redis.call('EXISTS', key('nameless', claim.instanceId), key('host', item.waitingRoom), names) == 0 then return end

  if not isSighting then
    redis.call('RPUSHX', names, item.name)
    fileOvertaker(item.name, claim, wakes)
  end
  local hosts = namesOf(claim.instanceId)
  local naming = { instanceId = claim.instanceId, name = item.name, waitingRoom = item.waitingRoom }
  if #hosts > 0 then emptyWaitingRoom(naming, hosts, wakes) end
end

local function updateRoster(claim)
  local roster, added, report = key('roster', claim.system), key('added', claim.system), claim.report
  if report.part or claim.type == 'entry.stale' then return end
  if isRemoval(claim) then
    redis.call('HDEL', roster, report.spelling)
    redis.call('ZREM', added, report.spelling)
    return
  end
  if report.complete then redis.call('HSET', roster, report.spelling, (report.mark or '') .. ' ' .. whole(claim.arrived)) end
  if not report.tentative then redis.call('ZADD', added, 'NX', whole(claim.arrived), report.spelling) end
end

local ECHO = { 'echo', {}, 0 }

local function storeName(item, wakes)
  local announced = key('announced', item.instanceId)
  local counts = not item.isGuess or redis.call('EXISTS', announced) == 0
  if counts and redis.call('SADD', announced, item.name) == 1 then redis.call('RPUSHX', key('names', item.instanceId), item.name) end
  emptyWaitingRoom(item, namesOf(item.instanceId), wakes)
  return NOTHING
end

-- A sender may give one id to several events, such as a job's number to each host that the job destroyed.
local function seenKey(item, claim)
  return key('seen', item.senderKey .. ' ' .. claim.type .. ' ' .. (item.name or '') .. ' ' .. (claim.instanceId or ''))
end

local function store(item, claim, wakes)
  if item.spreads then return goOn(wakes) end
  if not item.json then return storeName(item, wakes) end
  extendTrip(claim)
  if claim.report then
    updateRoster(claim)
    if isEcho(claim) then
      if item.senderKey then redis.call('SET', seenKey(item, claim), 'echo', 'PX', whole(input.senderIdsFor)) end
      return ECHO
    end
  end
  if item.senderKey then redis.call('SET', seenKey(item, claim), claim.id, 'PX', whole(input.senderIdsFor)) end
  if item.auditLine then addToLog(item.auditLine) end
  indexCase(claim.instanceId)

  if item.name then
    -- The machine may have been renamed, and then its death is owed under those names too.
    local others = claim.instanceId and claim.type ~= 'node.seen' and otherNamesOf(item.name, claim) or {}
    file(item.name, claim, claim.nameless and item.json or withOtherNames(claim, item.json, others), wakes)
    -- A death that needs a witness may be forged, and must not draw the id's real events to its name.
    local isUnproven = claim.confirmWith and claim.type ~= 'instance.created'
    if claim.instanceId and not isUnproven then learnName(item, claim, others, wakes) end
    return { claim.id, { item.name }, 0 }
  end

  local hosts = namesOf(claim.instanceId)
  if #hosts > 0 and not needsOwnName(claim) then
    fileNameless(hosts, claim, item.json, wakes)
    return { claim.id, hosts, 0 }
  end
  if claim.lookUpIn then owe('lookup', item.waitingRoom, wakes) end
  -- A room is deleted when it empties. Its next version must differ, or the look-up that emptied it would end this one's.
  redis.call('HSETNX', key('host', item.waitingRoom), 'v', whole(input.now))
  addEvent(item.waitingRoom, claim.id, item.json, { ['*'] = 'unresolved', lookup = claim.lookUpIn and 'pending' })
  return { claim.id, { item.waitingRoom }, 0 }
end

-- Format 1 kept a sender's id alone. It counts if that event was of the same type, for the same host.
local function seenInFormat1(item, claim)
  local id = redis.call('GET', key('seen', item.senderKey))
  if not id or id == 'echo' then return claim.report and id end
  for _, host in ipairs(split(redis.call('GET', key('event', id)))) do
    local json = (host == item.name or not item.name) and redis.call('HGET', key('host', host), 'e:' .. id)
    local first = json and cjson.decode(json)
    if first and first.type == claim.type and first.instanceId == claim.instanceId then return id end
  end
end

-- The first delivery may have been stored without its wake-up, so a duplicate wakes the host too.
local function repeatOf(item, claim, wakes)
  local id = item.senderKey and (redis.call('GET', seenKey(item, claim)) or seenInFormat1(item, claim))
  if id == 'echo' then return ECHO end
  local hosts = id and split(redis.call('GET', key('event', id)))
  if not hosts or #hosts == 0 then return nil end
  if #hosts > FEW_HOSTS then hosts = { unpack(hosts, 1, FEW_HOSTS) } end
  for _, host in ipairs(hosts) do
    for handler, status in pairs(openHandlers(host, id)) do
      if status == 'pending' then owe(handler, host, wakes) end
    end
  end
  return { id, hosts, 1 }
end

-- Where an event goes first, and whether it has to wait there for a name.
local function placeOf(item, claim)
  local name = item.name or (not needsOwnName(claim) and namesOf(claim.instanceId)[1])
  return name or item.waitingRoom, not name
end

-- Each item's place, and the limits that it is at as the request begins. Were one to fill up halfway, a large request
-- would never get through.
local function placesIn(request, claims)
  local byHost, byPosition = {}, {}
  for position, item in ipairs(request.items) do
    local host, isWaitingRoom = placeOf(item, claims[position])
    if not byHost[host] then
      local count = request.eventsPerName and eventsAt(host) or 0
      local isCrowded = count > input.crowded
      byHost[host] = {
        host = host,
        isWaitingRoom = isWaitingRoom,
        isFull = isCrowded and redis.call('HLEN', key('statements', host)) >= request.eventsPerName,
        refusesRepeats = isCrowded and count >= request.repeatsPerName,
      }
    end
    byPosition[position] = byHost[host]
  end
  return byPosition
end

-- The death of a machine that the name has is how room is made. One with no name has come to it by such an id.
local function makesRoom(host, claim)
  if claim.type ~= 'instance.destroyed' or not claim.instanceId then return false end
  return claim.nameless or redis.call('SISMEMBER', key('announced', claim.instanceId), host) == 1
end

-- Its work may have ended since it was last tidied.
local function refuseUntilTidied(host, refusal)
  redis.call('ZADD', prefix .. 'tidy', 'LT', whole(afterRest(eventsAt(host))), host)
  return refusal
end

local function digestOf(claim)
  local statement = { claim.type, claim.source, claim.instanceId or '', claim.addresses, claim.dated and claim.time }
  return redis.sha1hex(cjson.encode(statement))
end

-- Repeats share their work, so they count as one event, and a sighting is no work.
local function takeRoom(place, claim)
  if place.isWaitingRoom or claim.type == 'node.seen' or eventsAt(place.host) <= input.crowded then return end
  redis.call('HSET', key('statements', place.host), digestOf(claim), claim.id)
end

-- Repeats and sightings are read with the host all the same, so they have a higher limit.
-- An event with only an instance id is refused at that one alone.
local function refusalAt(place, claim)
  local host = place.host
  if not place.refusesRepeats and (claim.nameless or not place.isFull) then return end
  if place.isWaitingRoom then return refuseUntilTidied(host, 'repeats') end
  if claim.type == 'node.seen' then
    local isKnown = redis.call('HEXISTS', key('host', host), 'e:' .. claim.id) == 1
    return place.refusesRepeats and not isKnown and refuseUntilTidied(host, 'repeats')
  end

  if place.isFull and not makesRoom(host, claim) then return refuseUntilTidied(host, 'full') end
  local isRepeat = place.refusesRepeats and redis.call('HEXISTS', key('statements', host), digestOf(claim)) == 1
  return isRepeat and refuseUntilTidied(host, 'repeats')
end

-- By position. They are all decided before anything is stored. A duplicate is never refused.
local function refusalsIn(request, claims, places, wakes)
  local refusals, namedIds = {}, {}
  for position, item in ipairs(request.items) do
    local instanceId = claims[position].instanceId
    if item.name and instanceId then namedIds[instanceId] = true end
  end
  for position, item in ipairs(request.items) do
    local claim, place = claims[position], places[position]
    -- One that awaits a look-up is pending, and so under the ordinary backlog.
    local staysUnresolved = place.isWaitingRoom and not claim.lookUpIn and not namedIds[claim.instanceId]
    local isOneTooMany = staysUnresolved and redis.call('HLEN', key('status', 'unresolved')) >= request.backlog
    local refusal = isOneTooMany and 'unresolved' or refusalAt(place, claim)
    if refusal and not repeatOf(item, claim, wakes) then refusals[position] = refusal end
  end
  return refusals
end

-- A refused request comes again. An event with neither an id nor a time would be new each time, and would seem to come
-- after those that were stored the first time. A death could then fall on a successor.
local function isSafeToRepeat(request, claims)
  for position, item in ipairs(request.items) do
    if not item.senderKey and not claims[position].dated then return false end
  end
  return true
end

-- The filings that are owed have a limit of their own, which stops only the requests that would add many to them.
-- One event must get in however many names it has, and so must whatever a listener brings, as it cannot send less.
local function hasTooManyNames(request, claims)
  local all, most = 0, 0
  for position, item in ipairs(request.items) do
    local count = item.name and 0 or redis.call('SCARD', key('announced', claims[position].instanceId))
    if count > FEW_HOSTS then all, most = all + count, math.max(most, count) end
  end
  if all == 0 then return false end
  local isSender = request.eventsPerName ~= nil
  local owed = tonumber(redis.call('HGET', control, 'unspread')) or 0
  return owed + (isSender and all - most or 0) >= request.backlog
end

-- Unresolved events are no work, and wait for other events, so they must not keep those out.
local backlog = 0
for _, status in ipairs({ 'pending', 'failed', 'held' }) do backlog = backlog + redis.call('HLEN', key('status', status)) end

local function answer(request)
  if request.backlog and backlog + #request.items > request.backlog then return 'backlog' end
  local claims = {}
  for position, item in ipairs(request.items) do
    item.json = texts[item.text]
    claims[position] = item.json and cjson.decode(item.json)
  end
  if request.backlog and hasTooManyNames(request, claims) then return 'names' end

  local filings, wakes = {}, {}
  local places = request.backlog and placesIn(request, claims)
  local refusals = places and refusalsIn(request, claims, places, wakes) or {}
  local isWithheld = next(refusals) ~= nil and not isSafeToRepeat(request, claims)
  isUnfinished = false
  for position, item in ipairs(request.items) do
    local claim = claims[position]
    filings[position] = refusals[position] or (isWithheld and 'withheld') or repeatOf(item, claim, wakes)
    if not filings[position] then
      if request.eventsPerName then takeRoom(places[position], claim) end
      filings[position] = store(item, claim, wakes)
    end
  end
  backlog = backlog + #request.items
  return { filings, wakes, isUnfinished and 1 or 0 }
end

local replies = {}
for index, request in ipairs(input.requests) do replies[index] = answer(request) end
return replies
