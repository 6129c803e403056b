dependencies:
  idf: ">=5.0"
  # For `example_connect`, which joins the network that `idf.py menuconfig` names.
  protocol_examples_common:
    path: ${IDF_PATH}/examples/common_components/protocol_examples_common
