graph [
  node [
    id 0
    label "h"
    side "x"
  ]
  node [
    id 1
    label "g"
    side "x"
  ]
  node [
    id 2
    label "f"
    side "x"
  ]
  node [
    id 3
    label "&#233;"
    side "x"
  ]
  node [
    id 4
    label "&#38;"
    side "y"
  ]
  node [
    id 5
    label "c"
    side "y"
  ]
  node [
    id 6
    label "b"
    side "y"
  ]
  node [
    id 7
    label "a"
    side "y"
  ]
  edge [
    source 0
    target 1
    weight 1.0
  ]
  edge [
    source 0
    target 2
    weight 1.25
  ]
  edge [
    source 0
    target 3
    weight 1.5
  ]
  edge [
    source 1
    target 2
    weight 1.75
  ]
  edge [
    source 1
    target 3
    weight 2.0
  ]
  edge [
    source 2
    target 3
    weight 2.25
  ]
  edge [
    source 3
    target 4
    weight 2.5
  ]
  edge [
    source 4
    target 5
    weight 2.75
  ]
  edge [
    source 4
    target 6
    weight 3.0
  ]
  edge [
    source 4
    target 7
    weight 3.25
  ]
  edge [
    source 5
    target 6
    weight 3.5
  ]
  edge [
    source 5
    target 7
    weight 3.75
  ]
  edge [
    source 6
    target 7
    weight 4.0
  ]
]
