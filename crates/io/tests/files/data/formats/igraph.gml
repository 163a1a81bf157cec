Creator "igraph version 1.0.0 Thu Dec 31 23:54:07 2026"
Version 1
graph
[
  directed 0
  node
  [
    id 0
    name "h"
    side "x"
  ]
  node
  [
    id 1
    name "g"
    side "x"
  ]
  node
  [
    id 2
    name "f"
    side "x"
  ]
  node
  [
    id 3
    name "é"
    side "x"
  ]
  node
  [
    id 4
    name "&amp;"
    side "y"
  ]
  node
  [
    id 5
    name "c"
    side "y"
  ]
  node
  [
    id 6
    name "b"
    side "y"
  ]
  node
  [
    id 7
    name "a"
    side "y"
  ]
  edge
  [
    source 1
    target 0
    weight 1
  ]
  edge
  [
    source 2
    target 0
    weight 1.25
  ]
  edge
  [
    source 3
    target 0
    weight 1.5
  ]
  edge
  [
    source 2
    target 1
    weight 1.75
  ]
  edge
  [
    source 3
    target 1
    weight 2
  ]
  edge
  [
    source 3
    target 2
    weight 2.25
  ]
  edge
  [
    source 4
    target 3
    weight 2.5
  ]
  edge
  [
    source 5
    target 4
    weight 2.75
  ]
  edge
  [
    source 6
    target 4
    weight 3
  ]
  edge
  [
    source 7
    target 4
    weight 3.25
  ]
  edge
  [
    source 6
    target 5
    weight 3.5
  ]
  edge
  [
    source 7
    target 5
    weight 3.75
  ]
  edge
  [
    source 7
    target 6
    weight 4
  ]
]
